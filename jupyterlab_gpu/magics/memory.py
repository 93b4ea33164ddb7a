"""Follows GPU memory while code runs: the frameworks' own figures, and the driver's."""

from typing import Dict, List, NamedTuple, Tuple

from ..gpu.report import Gpu
from . import allocators
from .formatting import size


class MemoryUse(NamedTuple):
    """One GPU's memory in bytes: before the code, after it, and at its peak."""

    cuda_index: int
    whose: str  # a framework's name, KERNEL or WHOLE_GPU
    before: int
    after: int
    peak: int
    is_peak_exact: bool = False  # or else the most that any sample saw

    @property
    def peak_text(self) -> str:
        return size(self.peak) if self.is_peak_exact else f"at least {size(self.peak)}"


KERNEL, WHOLE_GPU = "this kernel", "the whole GPU"
_DRIVER_FIGURES = {"kernel_memory": KERNEL, "memory_used": WHOLE_GPU}


class _DriverHistory:
    """One GPU's first and last samples, and the peak of each figure that every sample had."""

    def __init__(self, first: Gpu) -> None:
        self.first = self.last = first
        self.peaks = dict.fromkeys(_DRIVER_FIGURES, 0)

    def add(self, gpu: Gpu) -> None:
        self.last = gpu
        self.peaks = {k: max(peak, gpu[k]) for k, peak in self.peaks.items() if gpu[k] is not None}


class MemoryTracker:
    """Tracks each GPU's memory. `add` every sample, from just before the code to just after."""

    def __init__(self) -> None:
        self._by_uuid: Dict[str, _DriverHistory] = {}
        self._by_framework: Dict[Tuple[str, int], MemoryUse] = {}
        self._earlier_peaks: Dict[Tuple[str, int], int] = {}
        self._has_begun = False

    def add(self, gpus: List[Gpu]) -> None:
        for gpu in gpus:
            if any(gpu[key] is not None for key in _DRIVER_FIGURES):
                self._by_uuid.setdefault(gpu["uuid"], _DriverHistory(gpu)).add(gpu)
        for allocation in allocators.read():
            self._add_allocation(allocation)
        self._has_begun = True

    def frameworks(self) -> List[MemoryUse]:
        """What each framework has allocated, which leaves its cache out."""
        return sorted(self._by_framework.values())

    def driver(self, numbers: Dict[str, int]) -> List[MemoryUse]:
        """The driver's figure on each GPU: this kernel's if every sample had it, else the GPU's.

        `numbers` has each GPU's CUDA number, by UUID.
        """
        return sorted(
            MemoryUse(numbers[uuid], _DRIVER_FIGURES[key], each.first[key], each.last[key], peak)
            for uuid, each in self._by_uuid.items()
            for key, peak in list(each.peaks.items())[:1]
            if uuid in numbers
        )

    def _add_allocation(self, now: allocators.Allocation) -> None:
        """Updates one framework's figures on one GPU.

        Its counter gives the code's peak only if that is its highest yet. Resetting the counter
        would spoil the user's own readings of it.
        """
        key = (now.framework, now.device)
        if key not in self._by_framework:
            before, peak = (0, 0) if self._has_begun else (now.allocated, now.peak or 0)
            self._by_framework[key] = MemoryUse(now.device, now.framework, before, before, before)
            self._earlier_peaks[key] = peak
        use, earlier = self._by_framework[key], self._earlier_peaks[key]
        counted = now.peak if now.peak and now.peak != earlier else 0
        peak = max(use.peak, now.allocated, counted)
        is_exact = now.peak is not None and peak == now.peak >= earlier
        self._by_framework[key] = use._replace(
            after=now.allocated, peak=peak, is_peak_exact=is_exact
        )
