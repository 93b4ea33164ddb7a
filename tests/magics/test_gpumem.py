"""%gpumem on the simulated driver, with stand-ins for CuPy and for CUDA allocators' figures."""

import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.driver.simulator import MIB, card
from tests.magics.kernel import DRIVER
from tests.sidebar.tab import Tab

SOURCE = Path(__file__).with_name("stand_in_cupy.py").read_text()
CUPY = f"""
import sys, types, weakref
stand_in = sys.modules["stand_in"] = types.ModuleType("stand_in")
exec({SOURCE!r}, vars(stand_in))
import cupy, workload
watched = weakref.WeakValueDictionary()
def array(mebibytes, device=0):
    made = watched[mebibytes] = cupy.ndarray(mebibytes, device)
    return made
def step():
    activations = array(300)
    array(10**6)
"""
# The figures are in the shapes of torch.cuda.memory_stats_as_nested_dict and Device.memory_stats.
TORCH_AND_JAX = """
import contextlib, types, workload
from types import SimpleNamespace as Stub
def module(name, **members):
    sys.modules[name] = types.ModuleType(name); vars(sys.modules[name]).update(members)
    return sys.modules[name]
def figure(mebibytes): return {"all": {"current": mebibytes << 20, "peak": mebibytes << 21}}
cache = [workload.hold(60, 1)]; workload.hold(40 + 500, 1)
module("torch", cuda=module(
    "torch.cuda", is_initialized=lambda: True, device_count=lambda: 2, current_device=lambda: 1,
    device=lambda n: contextlib.suppress(), empty_cache=lambda: workload.free(cache.pop()),
    OutOfMemoryError=type("OutOfMemoryError", (RuntimeError,), {}),
    memory_stats_as_nested_dict=lambda n: {
        "allocated_bytes": figure(40 * n), "reserved_bytes": figure((40 + 60 * len(cache)) * n)},
))
stats = {"bytes_in_use": 100 << 20, "peak_bytes_in_use": 150 << 20, "pool_bytes": 500 << 20}
devices = [
    Stub(platform="gpu", id=7, local_hardware_id=0, memory_stats=lambda: dict.fromkeys(stats, 0)),
    Stub(platform="gpu", id=8, local_hardware_id=1, memory_stats=lambda: stats),
]
module("jax._src.xla_bridge", _backends={"cuda": Stub(local_devices=lambda: devices)});
"""


@pytest.fixture
def kernel(gpus, start_kernel):
    gpus.set(card(), card())
    kernel = start_kernel()
    kernel.run(CUPY)
    return kernel


def mebibytes(text):
    return [(name, int(size)) for name, size in re.findall(r"^(.+?)  +(\d+) MiB ", text, re.M)]


def test_it_imports_no_framework_starts_no_cuda_and_refuses_other_options(gpus, start_kernel):
    gpus.set(card())
    kernel = start_kernel()

    assert kernel.shown("%gpumem").startswith("This kernel holds no GPU memory, and no variable")
    assert kernel.shown("%gpumem --free # now") == "No result or traceback held any memory."
    for line in ("--fre", "model", "--free --free"):
        assert kernel.refuse(f"%gpumem {line}").endswith("Usage: %gpumem [--free]\n")
    assert not kernel.evaluate("{'torch', 'jax', 'cupy', 'numpy'} & sys.modules.keys() or None")
    assert not kernel.evaluate("'libcuda' in open('/proc/self/maps').read()")


def test_each_gpus_rows_add_up_to_what_the_driver_says(kernel):
    kernel.run("weights = array(200); batches = [array(10), array(20), array(5, 1)]; weights")
    kernel.run("stand_in.hidden = array(7); array(50); workload.hold(111); array(40)")
    assert not kernel.attempt("step()").ok
    kernel.run("""
from subprocess import PIPE, Popen
code = "import workload; workload.hold(9); print(flush=True); input()"
child = Popen([sys.executable, "-c", code], stdin=PIPE, stdout=PIPE)
child.stdout.readline();
""")

    first, second = kernel.shown("%gpumem").split("\ncuda:1")

    assert mebibytes(first) == [
        ("weights", 200),
        ("batches", 30),
        ("earlier results", 40),
        ("the last traceback", 300),
        ("elsewhere in CuPy", 7),
        ("CuPy's cache", 50),
        ("child processes", 9),
        ("context and remainder", 111),
    ]
    assert f"this kernel holds {sum(size for _, size in mebibytes(first))} MiB" in first
    assert mebibytes(second) == [("batches", 5)]
    assert "--free gives back up to 397 MiB" in second
    assert kernel.shown("%gpumem --free").splitlines() == [
        "Let go of the last traceback, Out[3] and Out[4], "
        "which held 340 MiB beyond what variables hold.",
        "cuda:0: 390 MiB came back. This kernel now holds 357 MiB.",
        "cuda:1: 0 MiB came back. This kernel now holds 5 MiB.",
    ]


def test_torchs_cache_and_jaxs_pool_are_told_from_what_is_allocated(kernel):
    kernel.run(f"{TORCH_AND_JAX}\nfrom jupyterlab_gpu.magics import allocators")

    assert kernel.evaluate("list(map(tuple, allocators.read()))") == [
        ("torch", 1, 40 * MIB, 100 * MIB, 80 * MIB),
        ("JAX", 1, 100 * MIB, 500 * MIB, 150 * MIB),
    ]
    assert mebibytes(kernel.shown("%gpumem")) == [
        ("elsewhere in torch and JAX", 140),
        ("torch's cache", 60),
        ("JAX's pool", 400),
    ]
    assert "cuda:1: 60 MiB came back" in kernel.shown("%gpumem --free")


def test_free_is_not_advised_for_the_few_bytes_that_jax_keeps(kernel):
    kernel.run(f"{TORCH_AND_JAX}\ndel sys.modules['torch']; stats['bytes_in_use'] = 256")

    text = kernel.shown("%gpumem")

    assert re.search("elsewhere in JAX +256 B", text)
    assert "--free" not in text


def test_where_the_driver_has_no_figure_none_is_made_up(gpus, kernel):
    kernel.run("weights = array(200); workload.hold(111); array(40)")
    kernel.run("""
gpus = get_ipython().magics_manager.registry["GpuMagics"].kernel
report = gpus.status()
for gpu in report["gpus"]: gpu.update(kernel_memory=None, holders=None)
gpus.status = lambda *_: report
""")

    text = kernel.shown("%gpumem")

    assert "240 MiB found. The driver gives no figure for this kernel." in text
    assert mebibytes(text) == [("weights", 200), ("earlier results", 40)]
    assert "40 MiB came back, by the frameworks' own count" in kernel.shown("%gpumem --free")


def test_memory_that_no_listed_process_accounts_for_is_named_as_such(gpus, kernel):
    gpus.set(card(used=2048), card())
    kernel.run("weights = array(200)")

    assert "Also on cuda:0: unidentified processes 2.0 GiB." in kernel.shown("%gpumem")


def check_that_free_spares_only_what_is_the_users(run):
    """`run` runs a cell, which may fail, and returns what it printed."""

    def alive():
        return run("print(sorted(watched))").strip()

    run("mine = array(1); mine")
    run("'a result with no array'")
    for size in (2, 3, 4, 5):
        run(f"[array({size})]")
    run("name = '_%d' % max(Out); globals()[name] = array(6); __ = array(7)")
    run("step()")
    assert alive() == "[1, 2, 3, 4, 5, 6, 7, 300]"

    run("%gpumem --free")

    assert alive() == "[1, 6, 7]"
    assert run("print(list(Out.values()))").strip() == "['a result with no array']"
    assert run("print(__ is watched[7] and globals()[name] is watched[6])").strip() == "True"
    run("del __, globals()[name], mine")
    assert alive() == "[]"
    # In one cell's time, IPython's record of the last execution still has each of these.
    for cell in ("array(8)", "step()"):
        run(cell)
        run("%gpumem --free")
        assert alive() == "[]"
    run("try: step()\nexcept MemoryError as error: saved = error; raise")
    run("%gpumem --free")
    assert alive() == "[300]"
    run("6 * 7")
    assert run("print(_)").strip() == "42"


def test_free_really_lets_go_and_never_of_a_variable(kernel):
    check_that_free_spares_only_what_is_the_users(lambda code: kernel.attempt(code).text)


@pytest.mark.thorough
def test_free_does_the_same_on_python_3_6(rig):
    jupyter = rig.jupyter(rig.connect("zrek", "--host", "login"))
    jupyter.run(f"import sys; sys.path.append('{SOFTWARE}/driver')\n{CUPY}")
    jupyter.run("get_ipython()._showtraceback = lambda *_: None")  # `run` allows no error message

    check_that_free_spares_only_what_is_the_users(jupyter.run)


def test_free_lets_go_of_what_the_debugger_last_saw(kernel):
    assert not kernel.attempt("step()").ok
    kernel.run("""
from IPython.core.debugger import Pdb
class Quits(Pdb):
    def preloop(self): self.cmdqueue += ["up", "up", "p activations.shape", "quit"]
get_ipython().InteractiveTB.debugger_cls = Quits
""")
    assert str(300 * MIB) in kernel.run("%debug").text

    assert ("the last traceback", 300) in mebibytes(kernel.shown("%gpumem"))
    assert "300 MiB came back" in kernel.shown("%gpumem --free")


def test_one_line_under_an_out_of_memory_error_names_other_notebooks_too(
    kernel, start_kernel, tmp_path
):
    notebook = tmp_path / "train.ipynb"
    notebook.touch()
    other = start_kernel(JPY_SESSION_NAME=str(notebook))
    other.run("import workload; workload.hold(900)")
    kernel.run("weights = array(200); small = array(1); tiny = array(2); far = array(500, 1)")

    output = kernel.attempt("step()")

    assert "OutOfMemoryError" in output.error
    assert output.text == (
        "Largest on cuda:0: train.ipynb 900 MiB, the last traceback 300 MiB, weights 200 MiB, "
        "tiny 2 MiB. %gpumem lists them all; %gpumem --free gives back up to 300 MiB.\n"
    )
    assert "Also on cuda:0: train.ipynb 900 MiB." in kernel.shown("%gpumem")

    kernel.run(f"os.environ['JPY_SESSION_NAME'] = '{tmp_path}/mine/train.ipynb'")
    twin = tmp_path / "exp2/train.ipynb"
    twin.parent.mkdir()
    twin.touch()
    start_kernel(JPY_SESSION_NAME=str(twin)).run("import workload; workload.hold(8)")
    notebook.rename(tmp_path / "renamed.ipynb")
    pid = other.evaluate("os.getpid()")
    assert (
        f"Also on cuda:0: the kernel that began as train.ipynb (pid {pid}) 900 MiB, "
        "exp2/train.ipynb 8 MiB."
    ) in kernel.shown("%gpumem")


def test_only_a_gpus_memory_running_out_gets_the_line(kernel):
    kernel.run(f"weights = array(200)\n{TORCH_AND_JAX}\nimport torch")
    gpus = {
        "torch.cuda.OutOfMemoryError('CUDA out of memory. GPU 0 has a total capacity')": "cuda:0",
        "RuntimeError('HIP out of memory. Tried to allocate 2 GiB (GPU 1; ')": "cuda:1",
        "RuntimeError('CUDA error: out of memory')": "cuda:1",
        "RuntimeError('CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling')": "cuda:1",
        "ValueError('RESOURCE_EXHAUSTED: Out of memory while trying to allocate')": "cuda:1",
        "KeyError('step') from RuntimeError('CUDA out of memory.')": "cuda:1",
    }
    others = [
        "MemoryError('out of memory')",
        "RuntimeError('DataLoader worker is killed. It may be out of memory')",
        "RuntimeError('RESOURCE_EXHAUSTED: Quota exceeded')",
        "KeyError('CUDA out of memory')",
        "type('OutOfMemoryError', (Exception,), {})('the Java heap')",
    ]

    said = {error: kernel.attempt(f"raise {error}").text[:17] for error in [*gpus, *others]}

    assert said == {
        **{error: f"Largest on {device}" for error, device in gpus.items()},
        **dict.fromkeys(others, ""),
    }


@pytest.mark.parametrize("status", ["threading.Event().wait()", "1 / 0"])
def test_the_line_comes_though_the_driver_hangs_or_fails(kernel, status):
    kernel.run(f"""
import threading
from jupyterlab_gpu.magics.gpumem import out_of_memory
out_of_memory._DRIVER_SECONDS = 0.2
get_ipython().magics_manager.registry["GpuMagics"].kernel.status = lambda *_: {status}
""")

    output = kernel.attempt("step()")

    assert "Largest on cuda:0: the last traceback 300 MiB." in output.text
    assert kernel.evaluate("sys.last_type.__name__") == "OutOfMemoryError"


@pytest.mark.thorough
def test_jupyterlab_shows_the_line_under_the_traceback(gpus, start_lab, browser, tmp_path):
    gpus.set(card())
    code = f"%load_ext jupyterlab_gpu\nimport sys; sys.path.append('{DRIVER}')\n{CUPY}\nstep()"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "train.ipynb")
    tab = Tab(browser, start_lab(), "lab/tree/train.ipynb")
    tab.wait_until_idle()

    tab.menu("Run", "Run All Cells")

    expect(tab.page.locator(".jp-OutputArea-output")).to_contain_text(
        ["OutOfMemoryError", "Largest on cuda:0: the last traceback 300 MiB."]
    )


def test_free_is_still_offered_after_the_failed_cell_is_run_again(kernel):
    kernel.run("import gc; gc.disable()")
    for _ in range(3):
        kernel.attempt("step()")

    assert "--free gives back up to 900 MiB" in kernel.attempt("array(10**6)").text
    assert "900 MiB came back" in kernel.shown("%gpumem --free")
