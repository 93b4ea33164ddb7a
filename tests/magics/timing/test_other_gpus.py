"""AMD's, Intel's and Apple's GPUs are waited for through torch, for which a few lines stand in."""

import pytest

from tests.magics.timing.results import timed

TORCH = """
from types import SimpleNamespace as Fields
ends, waited_for = [0], set()
def launch(seconds): ends[0] = max(ends[0], time.perf_counter()) + seconds
def synchronize(*device):
    waited_for.update(device)
    time.sleep(max(0, ends[0] - time.perf_counter()))
def backend(kind):
    started = lambda: kind == {kind!r} and ends[0] > 0
    return Fields(
        is_initialized=started,
        current_allocated_memory=started,
        current_device=lambda: 0,
        device_count=lambda: 3,
        memory_reserved=lambda device: device == 2,
        synchronize=synchronize,
    )
sys.modules["torch"] = Fields(
    backends=Fields(mps=Fields(is_available=lambda: True)),
    **{{kind: backend(kind) for kind in ("cuda", "xpu", "mps")}},
)
"""


@pytest.mark.parametrize(("kind", "devices"), [("cuda", [0, 2]), ("xpu", [0, 2]), ("mps", [])])
def test_whatever_torch_has_started_is_waited_for(gpus, start_kernel, kind, devices):
    gpus.set(nvml_error=9, cuda_error=100)
    kernel = start_kernel()
    kernel.run(TORCH.format(kind=kind))

    before = kernel.run("%%gputime\npass").said
    text, result = timed(kernel, "%gputime -o -n 2 -r 3 launch(0.05)")

    assert "No GPU is in use" in before
    assert result["launch"] < 0.04 < 0.05 <= result["seconds"]
    assert "GPU-bound" in text
    assert "no device time, because it is measured by NVIDIA's driver" in text
    assert kernel.evaluate("sorted(waited_for)") == devices
