"""Each cause of an unusable GPU, with every later one also true where it can be.

A CUDA wheel of torch is gigabytes, so a small package stands in for its description of itself.
"""

import ctypes.util
import glob
from importlib.metadata import version

import pytest

from tests.driver.simulator import card, mig_card

WHEEL = """
from types import SimpleNamespace as Fields
import ctypes
__version__, version = "9.9", Fields(cuda={cuda!r}, hip={hip!r})
major, minor = divmod({capability}, 10)
def ones(*_, **__):
    if {fails} or ctypes.CDLL("libcuda.so.1").cuInit(0):
        raise RuntimeError("CUDA error: it broke\\nand more")
    return type("Tensor", (), dict(__add__=lambda s, _: s, item=lambda s: 2))()
cuda = Fields(
    device_count=lambda: 1,
    get_device_properties=lambda _: Fields(name="Card", major=major, minor=minor),
    get_arch_list=lambda: {architectures!r},
)
"""
TURING_ON = ["sm_75", "sm_80", "sm_90"]


@pytest.fixture
def why(gpus, start_kernel, tmp_path):
    def ask(visible="0", wheel=(), before="", **variables):
        facts = {"cuda": "13.0", "hip": None, "capability": 86, "fails": False, **dict(wheel or ())}
        (tmp_path / "wheel").mkdir()
        if wheel is not None:
            text = WHEEL.format(**{"architectures": TURING_ON, **facts})
            (tmp_path / "wheel/torch.py").write_text(text)
        kernel = start_kernel(visible, PYTHONPATH=str(tmp_path / "wheel"), **variables)
        kernel.run(before)
        said = kernel.run("%gpuinfo --why").text
        assert not kernel.evaluate("'torch' in sys.modules")
        assert said.startswith("Nothing is wrong") or "\nFix: " in said
        return said

    gpus.set(card())
    return ask


@pytest.mark.skipif(bool(glob.glob("/dev/nvidia[0-9]*")), reason="this is a GPU node")
def test_not_on_a_gpu_node(gpus, why):
    gpus.set(nvml_error=9, cuda_error=100)

    assert why(None, wheel={"cuda": None}).startswith("This is not a GPU node")


def test_no_gpu_requested(why):
    assert why(None, {"cuda": None}, "os.environ['SLURM_JOB_ID'] = '1'").startswith(
        "This job did not ask for a GPU"
    )


@pytest.mark.parametrize(("visible", "cause"), [("", "hides every GPU"), ("7", "names no GPU")])
def test_the_variable_is_empty_or_invalid(why, visible, cause):
    assert cause in why(visible, wheel={"cuda": None})


def test_torch_is_never_tried_on_someone_elses_card(gpus, why, tmp_path):
    gpus.set(card(), card())
    spy = "open('wheel/torch.py', 'w').write('open(\"tried\", \"w\")')"

    said = why("1", before=f"{spy}; os.environ['CUDA_VISIBLE_DEVICES'] = '0'")

    assert "may be someone else's.\nFix: Choose with %gpuselect" in said
    assert not (tmp_path / "tried").exists()


@pytest.mark.skipif(not version("torch").endswith("+cpu"), reason="needs a CPU build of torch")
def test_the_real_cpu_build_of_torch(why):
    said = why(wheel=None)

    assert "is a CPU build.\nFix: Install a CUDA build" in said


def test_a_rocm_build(why):
    assert "is a ROCm build" in why(wheel={"cuda": None, "hip": "6.4"})


@pytest.mark.skipif(ctypes.util.find_library("cuda"), reason="this machine has a real driver")
def test_a_container_without_nv(why):
    said = why(libraries=(), SLURM_JOB_GPUS="0", APPTAINER_CONTAINER="x.sif")

    assert "libcuda.so.1 cannot be found" in said
    assert "--nv" in said


@pytest.mark.parametrize("nvml_error", [18, 0])
def test_the_driver_and_its_library_differ(gpus, why, nvml_error):
    gpus.set(card(), nvml_error=nvml_error, cuda_error=803, driver="470.1")

    assert "different versions" in why()


def test_a_wheel_too_new_for_the_driver(gpus, why):
    gpus.set(mig_card(), driver="535.104.05")

    said = why()

    assert "built for CUDA 13, which needs driver 580. This node has 535." in said
    assert "Install a build for CUDA 12" in said


def test_mig_with_no_slice(gpus, why):
    gpus.set(mig_card())

    assert "has no slice" in why()


def test_the_variable_was_set_after_cuda_started(gpus, why):
    gpus.set(card(), card())
    late = "import workload; workload.use(0); os.environ['CUDA_VISIBLE_DEVICES'] = '1'"

    assert "changed after CUDA had started" in why("0,1", before=late)


@pytest.mark.parametrize(
    ("capability", "fix"), [(35, "dropped this card"), (70, "cu126"), (120, "a newer torch")]
)
def test_a_card_that_the_wheel_was_not_built_for(why, capability, fix):
    said = why(wheel={"capability": capability, "fails": True})

    assert f"was not built for the Card (sm_{capability})" in said
    assert fix in said


def test_any_other_failure_is_given_in_torchs_words(why):
    assert "torch fails on the GPU: CUDA error: it broke\n" in why(wheel={"fails": True})


def test_nothing_is_wrong_with_a_newer_card_if_the_wheel_has_ptx(why):
    said = why(wheel={"capability": 120, "architectures": [*TURING_ON, "compute_90"]})

    assert said.startswith("Nothing is wrong in a new process: torch 9.9 computes")
    assert "restart the kernel" in said
