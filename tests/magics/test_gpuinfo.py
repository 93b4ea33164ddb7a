"""%gpuinfo, %%gpuinfo and %gpuselect in a real kernel."""

import pytest

from tests.driver.simulator import MIB, card, mig_card, mig_slice, uuid


@pytest.fixture
def kernel(gpus, start_kernel):
    """In a job that has the last two of four cards."""
    gpus.set(card(), card(name="Bob's"), card(name="<b>Two</b>"), card(name="Three", used=1024))
    return start_kernel("2,3", SLURM_JOB_GPUS="2,3")


def numbering(kernel):
    return [(gpu["cuda_index"], gpu["smi_index"]) for gpu in kernel.status()["gpus"]]


def test_the_table_starts_no_cuda_and_imports_no_framework(kernel):
    (shown,) = kernel.run("%gpuinfo").displays

    assert shown["text/plain"].splitlines()[:3] == [
        "Device  nvidia-smi  Name        Memory              This kernel  Utilisation",
        "cuda:0  2           <b>Two</b>  0 MiB / 16.0 GiB    0 MiB        0%           current "
        "device",
        "cuda:1  3           Three       1.0 GiB / 16.0 GiB  -            0%",
    ]
    assert "Driver 580.65.06 (for CUDA up to 13.0), jax " in shown["text/plain"]
    assert "torch 2.13.0" in shown["text/plain"]
    assert "&lt;b&gt;Two" in shown["text/html"]
    assert not kernel.evaluate("{'torch', 'jax', 'numpy', 'pynvml'} & sys.modules.keys() or None")
    assert not kernel.evaluate("'libcuda' in open('/proc/self/maps').read()")


def test_json_has_the_status_schema_with_this_kernels_share_and_current_device(kernel):
    kernel.run("import workload; workload.hold(300, device=1)")

    found = kernel.status()

    keys = ("cuda_index", "uuid", "memory_used", "memory_total", "utilization", "kernel_memory")
    assert [tuple(gpu[key] for key in keys) for gpu in found["gpus"]] == [
        (0, uuid(2), 0, 16384 * MIB, 0, 0),
        (1, uuid(3), 1324 * MIB, 16384 * MIB, 0, 300 * MIB),
    ]
    assert (found["job"], found["problem"], found["warnings"]) == (None, None, [])
    assert found["current_device"] == 1


def test_a_tutorials_overwrite_is_warned_of_and_so_is_a_change_that_comes_too_late(kernel):
    kernel.run("os.environ['CUDA_VISIBLE_DEVICES'] = '1,3'")

    assert numbering(kernel) == [(1, 3), (None, 2)]
    text = kernel.shown("%gpuinfo")
    assert "gave cuda:0 to a card (Bob's) that is not one of the job's GPUs" in text

    kernel.run("import workload; workload.use(1); os.environ['CUDA_VISIBLE_DEVICES'] = '2,3'")

    assert numbering(kernel) == [(1, 3), (None, 2)]
    foreign, late = kernel.status()["warnings"]
    assert "Bob's" in foreign
    assert "changed after CUDA had started" in late


def test_gpuselect_narrows_by_the_jobs_numbers_until_cuda_starts(kernel):
    assert kernel.run("%gpuselect 1").text == "cuda:0 is Three (GPU 3 in nvidia-smi)\n"
    assert kernel.evaluate("os.environ['CUDA_VISIBLE_DEVICES']") == "3"
    assert numbering(kernel) == [(0, 3), (None, 2)]

    assert "2 is not one of this job's GPUs" in kernel.refuse("%gpuselect 2")
    assert "Name each GPU once" in kernel.refuse("%gpuselect 0,0")
    assert "Usage: " in kernel.refuse("%gpuselect first")
    kernel.run("%gpuselect cuda:1, cuda:0")
    kernel.run("import workload; workload.hold(1)")

    assert [gpu["kernel_memory"] for gpu in kernel.status()["gpus"]] == [MIB, 0]
    assert numbering(kernel) == [(0, 3), (1, 2)]
    assert "Restart the kernel" in kernel.refuse("%gpuselect all")
    kernel.run("%gpuselect 1,0")  # running the notebook again changes nothing
    assert kernel.status()["warnings"] == []


def test_gpuselect_keeps_cudas_order_and_reaches_a_second_slice(gpus, start_kernel):
    gpus.set(card(), card(speed=1), mig_card(), mig_slice(7), mig_slice(8), driver="535.1")
    cards = start_kernel("0,1")
    slices = start_kernel(f"{uuid(3, 'MIG')},{uuid(4, 'MIG')}")

    cards.run("os.environ['CUDA_DEVICE_ORDER'] = 'PCI_BUS_ID'\n%gpuselect 0")
    slices.run("%gpuselect 1")

    assert numbering(cards) == [(0, 1), (None, 0)]
    assert slices.status()["gpus"][0]["uuid"] == uuid(4, "MIG")


def test_a_cell_reports_memory_before_after_and_at_its_peak_even_if_it_fails(kernel):
    kernel.run("import workload; workload.hold(100)")
    # A peak is sampled, so hold it until the sampler has been asked twice more.
    seen = """
from jupyterlab_gpu.magics.memory import MemoryTracker
samples, add = [], MemoryTracker.add
MemoryTracker.add = lambda self, gpus: (add(self, gpus), samples.append(1))
def until_seen():
    enough = len(samples) + 2
    while len(samples) < enough: time.sleep(0.01)
"""
    kernel.run(seen)

    cell = "big = workload.hold(2048); until_seen(); workload.free(big); workload.hold(50)\n6 * 7"
    worked = kernel.run(f"%%gpuinfo\n{cell}")
    failed = kernel.attempt("%%gpuinfo\nworkload.hold(10); workload.hold(99999)")

    assert [" ".join(line.split()) for line in worked.said.splitlines()[:2]] == [
        "Device Memory Before After Peak",
        "cuda:0 held by this kernel 100 MiB 150 MiB 2.1 GiB",
    ]
    assert worked.value == "42"
    assert "150 MiB  160 MiB" in failed.said
    assert "CUDA error 2" in failed.error


# JAX's counters on a GPU, where it has taken most of the card at the start.
PREALLOCATED = """
import workload; workload.hold(12288)
from types import SimpleNamespace as Fields
stats = {"bytes_in_use": 100 << 20, "peak_bytes_in_use": 100 << 20, "pool_bytes": 12288 << 20}
def allocate(mebibytes):
    stats["bytes_in_use"] += mebibytes << 20
    stats["peak_bytes_in_use"] = max(stats["peak_bytes_in_use"], stats["bytes_in_use"])
class Device:
    platform, id, memory_stats = "gpu", 0, stats.copy
backend = Fields(local_devices=lambda: [Device], live_arrays=list)
sys.modules["jax._src.xla_bridge"] = Fields(_backends={"cuda": backend})
marker = Fields(block_until_ready=list)
sys.modules["jax"] = Fields(jit=lambda _: lambda _: marker, effects_barrier=list)
sys.modules["jax"].device_put = lambda *_: None
"""


def test_a_frameworks_own_figures_come_before_its_preallocation(kernel):
    kernel.run(PREALLOCATED)

    highest = kernel.run("%%gpuinfo\nallocate(800); allocate(-700)").said
    lower = kernel.run("%%gpuinfo\nallocate(50)").said
    timed = kernel.run("%%gputime\nallocate(700); allocate(-700)").said

    assert [" ".join(line.split()) for line in highest.splitlines()[1:3]] == [
        "cuda:0 allocated by JAX 100 MiB 200 MiB 900 MiB",
        "cuda:0 held by this kernel 12.0 GiB 12.0 GiB 12.0 GiB",
    ]
    assert "250 MiB  at least 250 MiB" in lower  # its counter has only the earlier cell's peak
    assert "Peak memory: 950 MiB allocated by JAX on cuda:0, 12.0 GiB held on cuda:0." in timed


def test_loading_the_extension_again_leaves_one_watch_for_errors(kernel):
    watches = "len(get_ipython().events.callbacks['post_run_cell'])"
    before = kernel.evaluate(watches)

    kernel.run("%reload_ext jupyterlab_gpu")

    assert kernel.evaluate(watches) == before


def test_with_no_gpu_each_says_why(gpus, start_kernel):
    gpus.set(card())
    kernel = start_kernel("")

    assert "hides every GPU" in kernel.shown("%gpuinfo")
    assert "hides every GPU" in kernel.refuse("%gpuselect 0")
    assert "No GPU memory could be measured" in kernel.run("%%gpuinfo\nx = 1").said
    assert "Usage: %gpuinfo [--json" in kernel.refuse("%gpuinfo --jsn")
