"""Counts the processes that Linux has killed for lack of memory, and says what to ask for."""

import math
import re
from typing import List, Optional

from .. import proc

_MIB, _GIB = 2**20, 2**30
_COUNTERS = ("memory.oom_control", "memory.events")  # of cgroup v1 and v2
_LIMITS = ("memory.limit_in_bytes", "memory.max")
# The system keeps some of a node's memory, so a job cannot ask for it all.
_ASKABLE_SHARE = 0.9


class MemoryKills:
    """Of this process's own cgroup, which its children share.

    The job's cgroup would not do: version 1 counts a kill only in the victim's own.
    """

    def __init__(self, root: str = "/sys/fs/cgroup", proc_root: str = "/proc") -> None:
        self._folders = _cgroup_and_parents(proc.read(f"{proc_root}/self/cgroup"), root)
        counters = (f"{folder}/{name}" for folder in self._folders for name in _COUNTERS)
        self._counter = next((path for path in counters if _kills_in(path) is not None), None)
        total = re.search(r"MemTotal: +(\d+)", proc.read(f"{proc_root}/meminfo"))
        self._machine = int(total.group(1)) * 1024 if total else 2**60

    def count(self) -> Optional[int]:
        """None where they are not counted: with no memory cgroup, or before Linux 4.13."""
        return _kills_in(self._counter) if self._counter else None

    def explain(self, victim: str, has_mem_option: bool) -> str:
        """Says that `victim`, such as "The kernel", was killed, and what to do about it."""
        limit = self._limit()
        killed = f"{victim} was killed because"
        if limit is None:
            return f"{killed} this machine ran out of memory (RAM, not the GPU's)."
        cause = (
            f"{killed} the job ran out of memory. "
            f"Its limit is {_size(limit)} of RAM, for all of its processes together."
        )
        more = min(math.ceil(2 * limit / _GIB), int(_ASKABLE_SHARE * self._machine / _GIB))
        if more * _GIB <= limit:
            return f"{cause} This node has no more to give, so use less or choose a larger node."
        amount = f"--mem {more}G" if has_mem_option else f"{more} GiB"
        return f"{cause} Start a job with more, such as {amount}."

    def _limit(self) -> Optional[int]:
        """The tightest limit above this process, if that is less than the machine has."""
        texts = (proc.read(f"{each}/{name}").strip() for each in self._folders for name in _LIMITS)
        limits = [int(text) for text in texts if text.isdecimal()]
        return min((limit for limit in limits if limit < self._machine), default=None)


def _cgroup_and_parents(own: str, root: str) -> List[str]:
    """The folders of a memory cgroup and those above it. `own` is the text of /proc/self/cgroup."""
    version_1 = re.search(r"^\d+:(?:[^:]*,)?memory(?:,[^:]*)?:(.*)", own, re.M)
    found = version_1 or re.search(r"^0::(.*)", own, re.M)
    if not found:
        return []
    parts = [f"{root}/memory" if version_1 else root, *filter(None, found.group(1).split("/"))]
    return ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]


def _kills_in(path: str) -> Optional[int]:
    found = re.search(r"^oom_kill (\d+)", proc.read(path), re.M)
    return int(found.group(1)) if found else None


def _size(count: int) -> str:
    return f"{round(count / _MIB)} MiB" if count < _GIB else f"{round(count / _GIB, 1):g} GiB"
