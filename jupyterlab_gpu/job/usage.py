"""Measures the CPU and RAM that the job is using."""

import os
import re
import time
from typing import Callable, Dict, Iterator, Mapping, NamedTuple, Optional, Set, Tuple

from .. import proc
from .current import CurrentJob


class Usage(NamedTuple):
    cpus: Optional[float] = None  # cores kept busy since the last look
    memory: Optional[int] = None
    memory_limit: Optional[int] = None  # if a cgroup enforces one


class ProcessTree:
    """A process and its descendants, also after they are orphaned."""

    def __init__(self, root: int, belongs: Callable[[int], bool] = lambda _: False) -> None:
        """`belongs` may add other processes, and is asked once about each."""
        self._members = {root}
        self._belongs = belongs
        self._seen: Set[int] = set()
        self._before: Optional[Tuple[float, int]] = None

    def usage(self) -> Usage:
        processes = self.processes()
        if not processes:
            return Usage()
        before, now = self._before, (time.monotonic(), sum(p.cpu_ticks for p in processes.values()))
        self._before, cpus = now, None
        if before and now[0] > before[0]:
            seconds = max(0, now[1] - before[1]) / os.sysconf("SC_CLK_TCK")
            cpus = round(seconds / (now[0] - before[0]), 2)
        return Usage(cpus, resident_bytes(processes))

    def processes(self) -> Dict[int, proc.Process]:
        """Its members now. A node has thousands of processes, so any other is read only once."""
        alive = set(proc.pids())
        found = map(proc.find, (alive - self._seen) | (alive & self._members))
        candidates = {process.pid: process for process in found if process}
        self._members.update(filter(self._belongs, alive - self._seen))
        self._seen, self._members = alive, self._members & candidates.keys()
        while True:
            family = self._members
            joining = {p.pid for p in candidates.values() if {p.parent, p.session} & family}
            if joining <= family:
                return {pid: candidates[pid] for pid in family}
            family |= joining


def resident_bytes(processes: Mapping[int, proc.Process]) -> Optional[int]:
    pages = sum(process.resident_pages for process in processes.values())
    return pages * os.sysconf("SC_PAGE_SIZE") if processes else None


class _CgroupNames(NamedTuple):
    """What one version of cgroups calls its files."""

    limit: str
    usage: str
    peak: str
    stat_prefix: str  # of the keys in memory.stat that cover the cgroups below it too


_VERSION_1 = _CgroupNames(
    "memory.limit_in_bytes", "memory.usage_in_bytes", "memory.max_usage_in_bytes", "total_"
)
_VERSION_2 = _CgroupNames("memory.max", "memory.current", "memory.peak", "")


class MemoryGroup(NamedTuple):
    """The cgroup that limits a job's memory. Unlike a sum of processes, it counts a page once."""

    folder: str
    names: _CgroupNames

    def usage(self) -> Usage:
        limit, used = self._read(self.names.limit), self._read(self.names.usage)
        if not (limit.isdecimal() and used.isdecimal() and int(limit) < 2**60):
            return Usage()
        return Usage(None, max(0, int(used) - self._cache()), int(limit))

    def peak_without_cache(self) -> int:
        """The kernel's own peak, less the files that are cached now. 0 if it keeps none."""
        peak = self._read(self.names.peak)
        return max(0, int(peak) - self._cache()) if peak.isdecimal() else 0

    def _cache(self) -> int:
        pattern = rf"^{self.names.stat_prefix}(?:in)?active_file (\d+)"
        return sum(map(int, re.findall(pattern, self._read("memory.stat"), re.M)))

    def _read(self, name: str) -> str:
        return proc.read(f"{self.folder}/{name}").strip()


def memory_group(job: CurrentJob, own: str, root: str = "/sys/fs/cgroup") -> Optional[MemoryGroup]:
    """The job's own cgroup, if it limits memory. `own` is the text of /proc/self/cgroup."""
    return next((g for g in _groups(job, own, root) if g.usage().memory_limit), None)


def _groups(job: CurrentJob, own: str, root: str) -> Iterator[MemoryGroup]:
    for controllers, path in re.findall(r"^\d+:([^:]*):(.*)", own, re.M):
        found = re.match(f".*/(?:{job.cgroup_pattern()})", path)
        if found and not controllers:
            yield MemoryGroup(root + found.group(), _VERSION_2)
        elif found and "memory" in controllers.split(","):
            yield MemoryGroup(f"{root}/memory{found.group()}", _VERSION_1)
