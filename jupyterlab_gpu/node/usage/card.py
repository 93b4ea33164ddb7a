"""Keeps the job's load on one GPU."""

from ...gpu.report import Gpu
from ...record.usage import GpuUsage
from .own_load import Load
from .series import Series


class CardSamples:
    def __init__(self, gpu: Gpu, is_given: bool) -> None:
        #: One that was not given to the job becomes so when a process of the job is seen on it.
        self.is_the_jobs = is_given
        self._facts = GpuUsage(gpu["cuda_index"], gpu["name"], is_slice=bool(gpu["mig_profile"]))
        self._utilization, self._memory = Series(charts_peaks=False), Series(charts_peaks=True)
        self._last = Load(None, None, is_there=False, has_others=False)
        self._last_at = 0.0
        self._samples_with_others = 0

    def add(self, start: float, end: float, gpu: Gpu, load: Load) -> None:
        before, now = self._last.utilization, load.utilization
        # A change came at some time since the last sample, so each of the two stands for half.
        between = now if before is None or now is None else (before + now) / 2
        self._utilization.add(start, end, between)
        self._memory.add(start, end, load.memory)
        self._last, self._last_at = load, end
        self.is_the_jobs |= load.is_there
        self._samples_with_others += load.has_others
        may_be_hidden = gpu["holders"] is None or gpu["memory_unattributed"]
        is_used = load.is_there or load.utilization or (load.memory and may_be_hidden)
        self._facts = self._facts._replace(
            memory_total=gpu["memory_total"] or self._facts.memory_total,
            # Once may be a process of the job's own, which was just ending.
            had_others=self._samples_with_others > 1,
            was_used=self._facts.was_used or bool(is_used),
        )

    def extend(self, start: float, end: float) -> None:
        """Lets its last reading stand for the job's last moments, unless it is older than them."""
        if self._last_at >= start:
            self._utilization.add(self._last_at, end, self._last.utilization)
            self._memory.add(self._last_at, end, self._last.memory)

    def usage(self, age: float) -> GpuUsage:
        return self._facts._replace(
            utilization=self._utilization.measure(age), memory=self._memory.measure(age)
        )
