"""Samples the GPUs while code runs: their memory, and whether they are throttled or shared."""

import contextlib
import threading
from typing import Dict, Iterator, List, NamedTuple, Set

from ..gpu.report import Gpu
from .background import start_thread
from .kernel import KernelGpus

_TIMEOUT_SECONDS = 1


class MemoryUse(NamedTuple):
    """One GPU's memory in bytes: before the code, after it, and at its peak."""

    cuda_index: int
    is_kernels_own: bool  # or else the whole GPU's, as the driver does not say whose it is
    before: int
    after: int
    peak: int


class _GpuHistory:
    """One GPU's first and last samples, its peaks, and the flags that any sample had."""

    def __init__(self) -> None:
        self.first: Gpu = {}
        self.last: Gpu = {}
        self.peaks = {"kernel_memory": 0, "memory_used": 0}
        self.flags: Set[str] = set()

    def add(self, gpu: Gpu) -> None:
        if gpu["kernel_memory"] is None and gpu["memory_used"] is None:
            return
        self.first, self.last = self.first or gpu, gpu
        self.peaks = {k: max(peak, gpu[k]) for k, peak in self.peaks.items() if gpu[k] is not None}
        self.flags.update(flag for flag in ("throttled", "shared") if gpu[flag])


class MemoryTracker:
    """Collects samples of each GPU. It takes the first as it is made."""

    def __init__(self, kernel: KernelGpus) -> None:
        self._kernel = kernel
        self._histories: Dict[str, _GpuHistory] = {}
        self._cuda_numbers: Dict[str, int] = {}
        self._record(kernel.job_report()["gpus"])

    @contextlib.contextmanager
    def tracking(self, interval: float) -> Iterator[None]:
        """Samples from a thread every `interval` seconds during the block, and once at its end.

        A peak that falls between two samples is missed.
        """
        done = threading.Event()

        def poll() -> None:
            while self._histories and not done.wait(interval):
                self.sample()

        thread = start_thread(poll, "GPU memory could not be sampled, so a peak may be missed.")
        try:
            yield
        finally:
            done.set()
            thread.join()
            gpus = self._kernel.status(_TIMEOUT_SECONDS)["gpus"]
            self._record(gpus)
            self._cuda_numbers = {
                g["uuid"]: g["cuda_index"] for g in gpus if g["cuda_index"] is not None
            }

    def sample(self) -> None:
        if self._histories:
            self._record(self._kernel.job_report(_TIMEOUT_SECONDS)["gpus"])

    def uses(self) -> List[MemoryUse]:
        """The memory of each GPU that this kernel sees, once a `tracking` block has ended."""
        uses = []
        for number, history in self._by_cuda_number().items():
            # This kernel's where every sample had it, and else the whole GPU's.
            key = next(iter(history.peaks), None)
            if key and history.first:
                sizes = (history.first[key], history.last[key], history.peaks[key])
                uses.append(MemoryUse(number, key == "kernel_memory", *sizes))
        return uses

    def flags(self, cuda_index: int) -> Set[str]:
        """Which of "throttled" and "shared" the GPU was in any sample."""
        return self._by_cuda_number().get(cuda_index, _GpuHistory()).flags

    def _by_cuda_number(self) -> Dict[int, _GpuHistory]:
        return {
            n: self._histories[uuid]
            for uuid, n in self._cuda_numbers.items()
            if uuid in self._histories
        }

    def _record(self, gpus: List[Gpu]) -> None:
        for gpu in gpus:
            self._histories.setdefault(gpu["uuid"], _GpuHistory()).add(gpu)
