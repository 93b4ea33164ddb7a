"""Finds the GPUs that NVIDIA's driver cannot wait for: AMD's, Apple's and Intel's.

Each is reached through the framework that has started it, and none is started by asking.
"""

import functools
import sys
from typing import Any, Callable, Iterator, List, NamedTuple

from . import allocators


class Accelerator(NamedTuple):
    kind: str  # torch's name for it, which for AMD's is cuda
    number: int
    wait: Callable[[], Any]  # any thread may call it

    @property
    def name(self) -> str:
        return self.kind if self.kind == "mps" else f"{self.kind}:{self.number}"


def in_use(with_cuda: bool) -> List[Accelerator]:
    """The devices that a framework has started.

    Set `with_cuda` if NVIDIA's driver has none, as frameworks call AMD's GPUs cuda too.
    """
    torch = sys.modules.get("torch")
    found = [
        each
        for kind in (("cuda", "xpu") if with_cuda else ("xpu",))
        for each in _started_by_torch(kind, getattr(torch, kind, None))
    ]
    mps = getattr(torch, "mps", None)
    if mps and _uses_mps(torch):
        found.append(Accelerator("mps", 0, mps.synchronize))
    if with_cuda and "cupy" in sys.modules:
        device = sys.modules["cupy"].cuda.Device
        numbers = [each.device for each in allocators.read() if each.framework == "CuPy"]
        found += [Accelerator("cuda", number, device(number).synchronize) for number in numbers]
    return found


def _started_by_torch(kind: str, backend: Any) -> Iterator[Accelerator]:
    """The current device, and any other that torch has memory on."""
    if getattr(backend, "is_initialized", bool)():
        current = backend.current_device()
        for index in range(backend.device_count()):
            if index == current or backend.memory_reserved(index):
                yield Accelerator(kind, index, functools.partial(backend.synchronize, index))


def _uses_mps(torch: Any) -> bool:
    return bool(torch.backends.mps.is_available() and torch.mps.current_allocated_memory())
