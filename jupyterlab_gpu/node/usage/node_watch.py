"""Samples the cores and the RAM that the job uses on this node."""

import os
import resource
import sys
import threading
from typing import Mapping, Optional

from ... import proc
from ...job import usage
from ...job.current import CurrentJob
from ...record.usage import Usage
from .pace import Pace
from .series import Series

_BUDGET = 0.0005


class NodeWatch:
    """Keeps the job's cores and RAM. One thread samples, and any may ask for the figures."""

    def __init__(self, job: Optional[CurrentJob]) -> None:
        self.pace = Pace(_BUDGET)
        # Some of a job's processes are started by the scheduler, and not by us.
        self._tree = usage.ProcessTree(
            os.getpid(), lambda pid: job is not None and job.has_process(pid)
        )
        self._group = job and usage.memory_group(job, proc.read("/proc/self/cgroup"))
        own = proc.find(os.getpid())
        self._age, self._ticks = 0.0, own.cpu_ticks if own else 0
        self._lock = threading.Lock()  # never held during a read, which can hang
        self._cores, self._memory = Series(charts_peaks=False), Series(charts_peaks=True)

    def sample(self, age: float) -> None:
        processes = self._tree.processes()
        memory = self._group.usage().memory if self._group else usage.resident_bytes(processes)
        with self._lock:
            self._memory.add(self.pace.start_of_stretch(self._age, age), age, memory)
            self._add_cores(age, processes)
        self.pace.note_sample()

    def sample_after_work(self, age: float) -> None:
        """Takes a last sample, of the cores alone: the work's memory has been freed by now."""
        processes = self._tree.processes()
        with self._lock:
            self._add_cores(age, processes)

    def added_to(self, used: Usage) -> Usage:
        with self._lock:
            return used._replace(
                cores=self._cores.measure(used.seconds),
                memory=self._memory.measure(used.seconds),
                memory_is_exact=bool(self._group),
            )

    def with_peak_between_samples(self, used: Usage) -> Usage:
        """Raises the peak of RAM to what the kernel saw between samples.

        The kernel has two peaks, and either can be too high: a process's counts mapped files, and
        the cgroup's counts files that have since left the cache. So the lower is taken.
        """
        if sys.platform != "linux":
            return used
        largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        peak = min(largest, self._group.peak_without_cache()) if self._group else largest
        memory = used.memory._replace(peak=max(peak, used.memory.peak or 0) or None)
        return used._replace(memory=memory, largest_process=largest)

    def _add_cores(self, age: float, processes: Mapping[int, proc.Process]) -> None:
        start, before = self._age, self._ticks
        self._age, self._ticks = age, sum(each.cpu_ticks for each in processes.values())
        if processes and age > start:
            cores = max(0, self._ticks - before) / os.sysconf("SC_CLK_TCK") / (age - start)
            # A child that ends during a look can count twice, or be missed and then come back.
            self._cores.add(start, age, min(cores, os.cpu_count() or cores))
