"""Each cause of an unusable GPU, with every later one also true where it can be.

A CUDA wheel is gigabytes, so small packages stand in for torch's and CuPy's, and JAX's plugin.
"""

import contextlib
import ctypes.util
import glob
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from jupyterlab_gpu.gpu.reader import GpuReader
from jupyterlab_gpu.magics.why import architectures
from tests.driver.simulator import NO_SUCH_PID, card, job_on_a_node_without_gres, mig_card
from tests.waiting import PATIENCE

WHEEL = """
from types import SimpleNamespace as Fields
__version__, version = "9.9", Fields(cuda={cuda!r}, hip={hip!r})
major, minor = divmod({capability}, 10)
def ones(*_, **__):
    import workload
    if {fails!r}:
        raise RuntimeError("CUDA error: it broke\\nand more" if {fails!r} is True else {fails!r})
    workload.use(0)
    return type("Tensor", (), dict(__add__=lambda s, _: s, item=lambda s: 2))()
cuda = Fields(
    is_initialized=lambda: False,
    device_count=lambda: 1,
    get_device_properties=lambda _: Fields(name="Card", major=major, minor=minor),
    get_arch_list=lambda: {architectures!r},
)
"""
CUPY = """
from types import SimpleNamespace as Fields
__version__, cuda = "14.0", Fields(runtime=Fields(is_hip=False, runtimeGetVersion=lambda: 13000))
def arange(_):
    raise RuntimeError("CuPy failed to load libnvrtc.so.13")
"""
CUPY_WITHOUT_ITS_RUNTIME = """
raise ImportError("=====\\nFailed to import CuPy") from ImportError("libcudart.so.12: no such file")
"""
# Process 1 is root's, and the tests may be too. With this a sampler takes itself for another user.
AS_ANOTHER_USER = """
import os, sys
sys.modules["jax"] = None
if "gpu.sampler" in open("/proc/self/cmdline").read():
    os.getuid = lambda: 4242
"""
TURING_ON = ["sm_75", "sm_80", "sm_90"]


@pytest.fixture
def why(gpus, start_kernel, tmp_path):
    def ask(visible="0", wheel=(), before="", hidden=("jax",), files=(), **variables):
        facts = {"cuda": "13.0", "hip": None, "capability": 86, "fails": False, **dict(wheel or ())}
        (tmp_path / "wheel").mkdir()
        if wheel is not None:
            text = WHEEL.format(**{"architectures": TURING_ON, **facts})
            (tmp_path / "wheel/torch.py").write_text(text)
        hide = f"import sys; sys.modules.update(dict.fromkeys({hidden!r}))"
        for name, text in {"sitecustomize.py": hide, **dict(files)}.items():
            (tmp_path / "wheel" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "wheel" / name).write_text(text)
        kernel = start_kernel(visible, PYTHONPATH=str(tmp_path / "wheel"), **variables)
        kernel.run(before)
        loaded = "[name for name in ('torch', 'jax', 'cupy') if sys.modules.get(name)]"
        imported = kernel.evaluate(loaded)
        said = kernel.run("%gpuinfo --why").text
        assert kernel.evaluate(loaded) == imported
        assert said.startswith("Nothing is wrong") or "\nFix: " in said
        return said

    gpus.set(card())
    return ask


@pytest.mark.skipif(bool(glob.glob("/dev/nvidia[0-9]*")), reason="this is a GPU node")
def test_a_node_with_no_gpu_is_named_before_the_build(gpus, why):
    gpus.set(nvml_error=9, cuda_error=100)

    assert why(None, wheel={"cuda": None}).startswith("This is not a GPU node")


def test_a_job_that_asked_for_no_gpu_is_told_so(why):
    assert why(None, {"cuda": None}, "os.environ['SLURM_JOB_ID'] = '1'").startswith(
        "This job did not ask for a GPU"
    )


@pytest.mark.parametrize(("visible", "cause"), [("", "hides every GPU"), ("7", "names no GPU")])
def test_an_empty_or_invalid_variable_is_named(why, visible, cause):
    assert cause in why(visible, wheel={"cuda": None})


def test_torch_is_never_tried_on_someone_elses_card(gpus, why, tmp_path):
    gpus.set(card(), card())
    spy = "open('wheel/torch.py', 'w').write('open(\"tried\", \"w\")')"

    said = why("1", before=f"{spy}; os.environ['CUDA_VISIBLE_DEVICES'] = '0'")

    assert "may be someone else's.\nFix: Choose with %gpuselect" in said
    assert not (tmp_path / "tried").exists()


@pytest.mark.skipif(not version("torch").endswith("+cpu"), reason="needs a CPU build of torch")
def test_the_real_cpu_build_of_torch_is_named(why):
    said = why(wheel=None)

    assert "is a CPU build.\nFix: Install a CUDA build" in said


def test_a_rocm_build_is_named(why):
    assert "is a ROCm build" in why(wheel={"cuda": None, "hip": "6.4"})


@pytest.mark.skipif(ctypes.util.find_library("cuda"), reason="this machine has a real driver")
def test_a_container_without_the_driver_is_told_of_nv(why):
    said = why(libraries=(), SLURM_JOB_GPUS="0", APPTAINER_CONTAINER="x.sif")

    assert "libcuda.so.1 cannot be found" in said
    assert "--nv" in said


@pytest.mark.parametrize("nvml_error", [18, 0])
def test_a_driver_that_differs_from_its_library_is_named(gpus, why, nvml_error):
    gpus.set(card(), nvml_error=nvml_error, cuda_error=803, driver="470.1")

    assert "different versions" in why()


def test_a_wheel_too_new_for_the_driver_is_told_which_build_fits(gpus, why):
    gpus.set(mig_card(), driver="535.104.05")

    said = why()

    assert "built for CUDA 13, which needs driver 580. This node has 535." in said
    assert "Install a build for CUDA 12" in said


def test_a_mig_card_with_no_slice_is_named(gpus, why):
    gpus.set(mig_card())

    assert "has no slice" in why()


def test_a_variable_that_was_set_after_cuda_started_is_named(gpus, why):
    gpus.set(card(), card())
    late = "import workload; workload.use(0); os.environ['CUDA_VISIBLE_DEVICES'] = '1'"

    assert "changed after CUDA had started" in why("0,1", before=late)


@pytest.mark.parametrize(
    ("capability", "fix"),
    [(35, "dropped this card"), (70, "cu126"), (87, "JetPack"), (120, "a newer torch")],
)
def test_a_card_that_the_wheel_was_not_built_for_has_its_own_fix(why, capability, fix):
    said = why(wheel={"capability": capability, "fails": True})

    assert f"was not built for the Card (sm_{capability})" in said
    assert fix in said


def test_any_other_failure_is_given_in_torchs_words(why):
    assert "torch fails on the GPU: CUDA error: it broke\n" in why(wheel={"fails": True})


def test_nothing_is_wrong_with_a_newer_card_if_the_wheel_has_ptx(why):
    said = why(wheel={"capability": 120, "architectures": [*TURING_ON, "compute_90"]})

    assert said.startswith("Nothing is wrong in a new process: torch 9.9 computes")
    assert "restart the kernel" in said


def test_a_job_that_has_a_whole_node_with_no_gres_may_use_any_of_its_cards(gpus, why, tmp_path):
    gpus.set(card(), card())
    choose = "os.environ['CUDA_VISIBLE_DEVICES'] = '1'"

    said = why(None, before=choose, **job_on_a_node_without_gres(tmp_path))

    assert said.startswith("Nothing is wrong")


@pytest.mark.parametrize(
    ("folder", "code"), [("stubs", 34), pytest.param("compat", 804, marks=pytest.mark.thorough)]
)
def test_a_stray_libcuda_is_named_in_the_sidebars_words(gpus, why, folder, code):
    gpus.set(card(), cuda_error=code)
    libraries = (gpus.copy_of("cuda", folder), "nvml", "cuda")

    said = why(libraries=libraries)

    assert said == in_the_sidebar(gpus, libraries=libraries)
    assert f"Fix: Take {libraries[0]} off LD_LIBRARY_PATH" in said


def in_the_sidebar(gpus, **variables):
    with contextlib.closing(GpuReader(gpus.environ(**variables))) as reader:
        return "{problem}\nFix: {advice}\n".format(**reader.read(PATIENCE))


@pytest.mark.thorough
def test_a_stub_that_only_this_kernel_has_loaded_is_named(why, tmp_path):
    stub = tmp_path / "stubs/libcuda.so"
    stub.parent.mkdir()
    functions = ("cuInit", "cuDeviceGetCount", "cuGetErrorName")
    source = "".join(f"int {name}(void) {{ return 34; }}" for name in functions)
    command = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", stub, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)

    said = why(before=f"import ctypes; ctypes.CDLL({str(stub)!r})")

    assert said.startswith(f"The libcuda in {stub.parent} is a stub")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"error": 15}, "has lost nvidia-smi's GPU 0"),
        pytest.param({"ecc_errors": 1}, "(ECC) error", marks=pytest.mark.thorough),
        pytest.param({"compute_mode": 2}, "Prohibited", marks=pytest.mark.thorough),
    ],
)
def test_a_faulty_or_closed_card_is_named_in_the_sidebars_words(gpus, why, fault, cause):
    gpus.set(card(**fault))

    said = why()

    assert cause in said
    assert said == in_the_sidebar(gpus)


@pytest.mark.parametrize("unlisted", [0, pytest.param(1, marks=pytest.mark.thorough)])
def test_an_exclusive_card_that_this_kernel_holds_is_not_blamed_on_torch(gpus, why, unlisted):
    gpus.set(card(compute_mode=3, unlisted=unlisted))

    said = why(before="import workload; workload.hold(1)")

    assert "exclusive-process mode" in said
    assert "and this kernel has it.\nFix: It can be used here" in said


@pytest.mark.parametrize(
    ("variables", "who"),
    [
        (
            {"JPY_PARENT_PID": "1", "JPY_SESSION_NAME": "exp1/train.ipynb"},
            "another notebook of yours (exp1/train.ipynb) has it.\nFix: Shut its kernel down",
        ),
        pytest.param({}, "has it.\nFix: Let it finish, or run: !kill", marks=pytest.mark.thorough),
    ],
)
def test_our_other_process_on_an_exclusive_card_is_named(gpus, why, variables, who):
    gpus.set(card(compute_mode=3))

    with gpus.running("workload.hold(1)", **variables):
        assert who in why()


@pytest.mark.parametrize(
    "taken",
    [
        {"compute_mode": 3, "process": "1 500"},
        pytest.param({"context_needs": 400, "process": "1 16300"}, marks=pytest.mark.thorough),
    ],
    ids=["exclusive", "full"],
)
def test_a_card_that_someone_else_has_is_named_in_the_sidebars_words(gpus, why, tmp_path, taken):
    gpus.set(card(**taken))

    said = why(files={"sitecustomize.py": AS_ANOTHER_USER})

    assert "someone else's process" in said
    assert said == in_the_sidebar(gpus, PYTHONPATH=str(tmp_path / "wheel"))


@pytest.mark.thorough
@pytest.mark.parametrize("under_mps", [False, True])
def test_an_exclusive_card_that_is_free_or_under_mps_is_no_problem(gpus, why, under_mps):
    gpus.set(card(compute_mode=3, mps_server=NO_SUCH_PID if under_mps else None))

    said = why(before="import workload; workload.hold(1)" if under_mps else "")

    assert said.startswith("Nothing is wrong")


@pytest.mark.parametrize(
    ("keys", "wheel", "who"),
    [
        ({"context_needs": 400}, {}, "this kernel"),
        pytest.param({}, {}, "this kernel", marks=pytest.mark.thorough),
        pytest.param(
            {"memory": 32768},
            {"fails": "CUDA_ERROR_OUT_OF_MEMORY"},
            "this kernel",
            marks=pytest.mark.thorough,
        ),
        pytest.param(
            {"context_needs": 400, "unlisted": 1},
            {},
            "this kernel, or else a process that the driver does not name,",
            marks=pytest.mark.thorough,
        ),
    ],
    ids=["no room for a process", "room for a trial", "no room for the framework", "no list"],
)
def test_a_card_that_this_kernel_has_filled_points_to_gpumem(gpus, why, keys, wheel, who):
    gpus.set(card(**keys))

    said = why(wheel=wheel, before="import workload; workload.hold(16300)")

    assert said.startswith(f"cuda:0 has little or no memory left: {who} holds 15.9 of its ")
    assert "\nFix: %gpumem" in said


@pytest.mark.thorough
def test_the_kernels_current_card_is_tried_too(gpus, why):
    gpus.set(card(), card(compute_mode=3))

    said = why("0,1", before="import workload; workload.use(1)")

    assert said.startswith("cuda:1 is in exclusive-process mode")


@pytest.mark.thorough
def test_any_other_refusal_by_the_card_is_explained(gpus, why):
    gpus.set(card(context_error=214))

    assert why().startswith("CUDA cannot use cuda:0: the GPU has had an uncorrectable memory")


def test_with_no_torch_the_real_cpu_build_of_jax_is_named(gpus, why):
    gpus.set(card(), driver="550.54")

    said = why(hidden=("torch",))

    assert said.startswith(f"JAX {version('jax')} is a CPU build.\nFix: Install a CUDA build.")
    assert '%pip install -U "jax[cuda12]"' in said


@pytest.mark.thorough
def test_a_cpu_build_of_jax_is_named_though_torch_works(why):
    said = why(hidden=())

    assert said.startswith(f"JAX {version('jax')} is a CPU build.")
    assert said.endswith("\ntorch 9.9 computes on cuda:0.\n")


@pytest.mark.thorough
def test_a_cpu_build_of_jax_does_not_hide_why_torch_fails(why):
    assert why(hidden=(), wheel={"fails": True}).startswith("torch fails on the GPU")


@pytest.mark.thorough
def test_only_the_frameworks_that_the_kernel_has_imported_are_tried(why):
    assert why(hidden=(), before="import torch").startswith("Nothing is wrong")


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("plugin", "variables", "cause"),
    [
        ("xla_cuda13", {}, "JAX fails on the GPU: Unable to load cuDNN\n"),
        ("xla_cuda13", {"JAX_PLATFORMS": "cpu"}, 'JAX_PLATFORMS is "cpu"'),
        ("xla_cuda14", {}, "is built for CUDA 14, which needs a newer driver"),
        ("xla_rocm7", {}, "is a ROCm build"),
    ],
)
def test_a_jax_whose_plugin_does_not_start_is_told_why(why, plugin, variables, cause):
    source = "def initialize(): raise RuntimeError('Unable to load cuDNN')"
    files = {f"jax_plugins/{plugin}/__init__.py": source}

    assert cause in why(hidden=("torch",), files=files, **variables)


@pytest.mark.parametrize(
    ("source", "driver", "cause"),
    [
        (CUPY, "535.1", "built for CUDA 13, which needs driver 580"),
        pytest.param(CUPY, "580.1", "failed to load libnvrtc", marks=pytest.mark.thorough),
        pytest.param(
            CUPY_WITHOUT_ITS_RUNTIME,
            "580.1",
            "CuPy cannot be imported: libcudart.so.12",
            marks=pytest.mark.thorough,
        ),
    ],
    ids=["too new", "no nvrtc", "no runtime"],
)
def test_a_cupy_that_does_not_fit_the_node_is_told_why(gpus, why, source, driver, cause):
    gpus.set(card(), driver=driver)

    assert cause in why(hidden=("torch", "jax"), files={"cupy.py": source})


@pytest.mark.thorough
def test_with_no_framework_the_driver_alone_is_tried(why):
    assert "process: CUDA can use a GPU" in why(hidden=("torch", "jax", "cupy"))


@pytest.mark.parametrize(
    ("built", "runs_on", "fails_on"),
    [
        ("sm_80", [80, 86, 89], [75, 87, 90]),
        ("sm_87", [87], [86, 89]),
        ("compute_80", [80, 87, 120], [75]),
        ("sm_90a compute_90a", [90], [100]),
        ("sm_100a", [100], [103]),
        ("sm_100f compute_100f", [100, 103], [101, 110, 120]),
        ("sm_101", [101, 110], [103]),
        ("", [35], []),
    ],
)
def test_which_cards_run_which_code(built, runs_on, fails_on):
    cards = [*runs_on, *fails_on]

    assert [each for each in cards if architectures.lacks_code_for(each, [built])] == fails_on


@pytest.mark.thorough
@pytest.mark.parametrize("keys", [{}, {"unlisted": 1}, {"processes_error": 3}], ids=str)
def test_the_checks_for_real_hardware_pass_whatever_the_list_of_processes(gpus, tmp_path, keys):
    gpus.set(card(context_needs=400, clock=1410, clock_max=1980, **keys))
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules.update(torch=None, jax=None)"
    )
    checks = ["tests.hardware.check_why", "tests.hardware.check_readings"]

    done = subprocess.run(
        [sys.executable, "-m", "unittest", *checks],
        cwd=Path(__file__).parents[2],
        env=gpus.environ(PYTHONPATH=str(tmp_path), PATH=""),  # with no real nvidia-smi
        capture_output=True,
        text=True,
    )

    assert "\nOK (skipped=1)\n" in done.stderr, done.stderr
