"""Finds whose processes hold a GPU's memory. Of other users', only the total is reported."""

import os
from typing import Any, Dict, Iterable, List, Optional, Set

from .. import proc
from .model import MemoryByPid

#: An entry in a GPU's `holders` in the status JSON: a `kind`, its `memory`, and more by kind.
Holder = Dict[str, Any]

_HOST_PID_NAMESPACE = 0xEFFFFFFC  # its inode, fixed in Linux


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

    def describe(self, compute: MemoryByPid, graphics: MemoryByPid) -> List[Holder]:
        """One GPU's holders: each `process` of ours, then totals for `others` and `unknown`.

        Other users' graphics processes are left out: a workstation's display server does not make a
        card shared.
        """
        ours = []
        rest: Dict[str, List[Optional[int]]] = {"others": [], "unknown": []}
        for pid, memory in {**graphics, **compute}.items():
            if pid not in self._known:
                self._known[pid] = self._identify(pid)
            holder = self._known[pid]
            if holder["kind"] == "process":
                ours.append(dict(holder, memory=memory))
            elif pid in compute:
                rest[holder["kind"]].append(memory)
        return ours + [{"kind": kind, "memory": total(each)} for kind, each in rest.items() if each]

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
        return {"kind": "process", "pid": pid, "command": _command(pid), "lineage": _lineage(pid)}


def without_lineage(holder: Holder) -> Holder:
    """The holder as users get it. Its `lineage` serves only to find its kernel."""
    return {key: value for key, value in holder.items() if key != "lineage"}


def total(amounts: Iterable[Optional[int]]) -> Optional[int]:
    """The sum of the amounts that are known, or None if none is."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _command(pid: int) -> str:
    """The start of a process's command line, without folders, for display."""
    arguments = proc.read(f"/proc/{pid}/cmdline").split("\0")[:3]
    return " ".join(map(os.path.basename, arguments)).strip()[:80]


def _lineage(pid: int) -> List[int]:
    """The pids of a process, its ancestors and their session leaders, nearest first.

    An orphan has lost its parent, but its session leader still leads to its kernel.
    """
    pids: List[int] = []
    process = proc.find(pid)
    while process and len(pids) < 200:
        pids += [process.pid, process.session]
        process = proc.find(process.parent)
    return sorted(set(pids), key=pids.index)
