"""Follows the GPUs' memory, and what would disturb a timing, while code runs."""

import contextlib
import threading
from typing import Dict, Iterator, List, NamedTuple, Set

from .kernel import Gpu, Kernel

_PATIENCE_SECONDS = 1


class Use(NamedTuple):
    cuda_index: int
    is_ours: bool  # or the whole GPU's, where the driver does not say whose it is
    before: int
    after: int
    peak: int


class _Trace:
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


class Memory:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._traces: Dict[str, _Trace] = {}
        self._numbers: Dict[str, int] = {}
        self._note(kernel.assigned()["gpus"])

    @contextlib.contextmanager
    def watched(self, pause: float) -> Iterator[None]:
        """Samples from a thread. A peak that falls between two samples is missed."""
        done = threading.Event()

        def poll() -> None:
            while self._traces and not done.wait(pause):
                self.look()

        thread = threading.Thread(target=poll, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            gpus = self._kernel.status(_PATIENCE_SECONDS)["gpus"]
            self._note(gpus)
            self._numbers = {
                g["uuid"]: g["cuda_index"] for g in gpus if g["cuda_index"] is not None
            }

    def look(self) -> None:
        if self._traces:
            self._note(self._kernel.assigned(_PATIENCE_SECONDS)["gpus"])

    def uses(self) -> List[Use]:
        uses = []
        for number, trace in self._by_number().items():
            # Ours where every sample had it, and else the whole GPU's.
            key = next(iter(trace.peaks), None)
            if key and trace.first:
                sizes = (trace.first[key], trace.last[key], trace.peaks[key])
                uses.append(Use(number, key == "kernel_memory", *sizes))
        return uses

    def flags(self, cuda_index: int) -> Set[str]:
        return self._by_number().get(cuda_index, _Trace()).flags

    def _by_number(self) -> Dict[int, _Trace]:
        return {n: self._traces[uuid] for uuid, n in self._numbers.items() if uuid in self._traces}

    def _note(self, gpus: List[Gpu]) -> None:
        for gpu in gpus:
            self._traces.setdefault(gpu["uuid"], _Trace()).add(gpu)
