"""Finds whose processes hold a GPU's memory. Of other users', only the total is reported."""

import itertools
import os
import re
from typing import Any, Dict, Iterable, List, Optional, Set

from .. import proc
from .model import MemoryByPid, Reading

#: An entry in a GPU's `holders` in the status JSON: `kind`, `memory`, `utilization`, and more.
Holder = Dict[str, Any]

_HOST_PID_NAMESPACE = 0xEFFFFFFC  # its inode, fixed in Linux
# A driver keeps a little for itself and for each process, and more on a larger card.
_NEGLIGIBLE_BYTES, _NEGLIGIBLE_SHARE = 128 * 2**20, 1 / 400


class HolderLookup:
    """Looks up the owner of each pid that the driver lists, and caches the answer."""

    def __init__(self, compute_library: str) -> None:
        self._compute_library = compute_library
        # In a container, the driver may report the host's pids, which mean other processes here.
        try:
            self._has_host_pids = os.stat("/proc/self/ns/pid").st_ino == _HOST_PID_NAMESPACE
        except OSError:
            self._has_host_pids = False
        self._known: Dict[int, Holder] = {}

    def describe(self, reading: Reading) -> Optional[List[Holder]]:
        """One GPU's holders: each `process` of ours, then totals for `others` and `unknown`.

        Other users' graphics processes are left out: a workstation's display server does not make a
        card shared.
        """
        if reading.compute_processes is None:
            return None
        holders = []
        rest: Dict[str, List[Holder]] = {"others": [], "unknown": []}
        for pid, memory in _memory_by_pid(reading).items():
            if pid not in self._known:
                self._known[pid] = self._identify(pid)
            utilization = (reading.utilization_by_pid or {}).get(pid)
            holder: Holder = dict(self._known[pid], memory=memory, utilization=utilization)
            if holder["kind"] == "process":
                holders.append(holder)
            elif pid in reading.compute_processes:
                rest[holder["kind"]].append(holder)
        return holders + [
            {
                "kind": kind,
                "memory": total(holder["memory"] for holder in group),
                "utilization": total_utilization(holder["utilization"] for holder in group),
            }
            for kind, group in rest.items()
            if group
        ]

    def forget_all_but(self, pids: Set[int]) -> None:
        self._known = {pid: holder for pid, holder in self._known.items() if pid in pids}

    def _identify(self, pid: int) -> Holder:
        try:
            owner = os.stat(f"/proc/{pid}").st_uid
        except OSError:
            hidden = self._has_host_pids and not os.path.exists("/proc/1")  # by /proc's hidepid
            return {"kind": "others" if hidden else "unknown"}
        if owner != os.getuid():
            return {"kind": "others"}
        if not (self._has_host_pids or self._compute_library in proc.read(f"/proc/{pid}/maps")):
            return {"kind": "unknown"}
        return {"kind": "process", "pid": pid, "command": _command(pid), "lineage": lineage(pid)}


def without_lineage(holder: Holder) -> Holder:
    """The holder as users get it. Its `lineage` serves only to find its kernel."""
    return {key: value for key, value in holder.items() if key != "lineage"}


def total(amounts: Iterable[Optional[int]]) -> Optional[int]:
    """The sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def total_utilization(percentages: Iterable[Optional[int]]) -> Optional[int]:
    """The utilisation of several processes together, capped at 100, as their samples overlap."""
    percent = total(percentages)
    return percent and min(percent, 100)


def unattributed_memory(reading: Reading) -> Optional[int]:
    """The bytes in use that belong to no process in the driver's lists, or None if unknown.

    Those lists leave out managed memory, and in some containers every process.
    """
    sizes = _memory_by_pid(reading).values()
    if reading.memory_used is None or reading.compute_processes is None or None in sizes:
        return None
    rest = reading.memory_used - (total(sizes) or 0)
    negligible = max(_NEGLIGIBLE_BYTES, (reading.memory_total or 0) * _NEGLIGIBLE_SHARE)
    return rest if rest > negligible + reading.reserve_at_most else 0


def _memory_by_pid(reading: Reading) -> MemoryByPid:
    return {**(reading.graphics_processes or {}), **(reading.compute_processes or {})}


def _command(pid: int) -> str:
    """The start of a process's command line, without folders, for display.

    It goes past an interpreter's flags to the script's name. Later arguments may be secret.
    """
    program, *rest = proc.read(f"/proc/{pid}/cmdline").split("\0")
    flags = list(itertools.takewhile(lambda word: re.fullmatch(r"-[A-Za-z]+", word), rest))
    words = [program, *rest[: max(2, len(flags) + 1)]]
    return " ".join(map(os.path.basename, words)).strip()[:80]


def lineage(pid: int) -> List[int]:
    """The pids of a process, its ancestors and their session leaders, nearest first.

    An orphan has lost its parent, but its session leader still leads to its kernel.
    """
    pids: List[int] = []
    process = proc.find(pid)
    while process and len(pids) < 200:
        pids += [process.pid, process.session]
        process = proc.find(process.parent)
    return sorted(set(pids), key=pids.index)
