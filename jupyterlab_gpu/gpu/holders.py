"""Whose processes hold a GPU's memory. Nothing is kept of other people's but their total."""

import os
from typing import Any, Dict, Iterable, List, Mapping, Optional, Set

from .. import proc

Holder = Dict[str, Any]
MemoryByPid = Mapping[int, Optional[int]]

_FIRST_PID_NAMESPACE = 0xEFFFFFFC  # its inode, fixed in Linux


class Holders:
    def __init__(self) -> None:
        # In a container, the driver may report the host's pids, which mean other processes here.
        try:
            self._same_pids = os.stat("/proc/self/ns/pid").st_ino == _FIRST_PID_NAMESPACE
        except OSError:
            self._same_pids = False
        self._known: Dict[int, Holder] = {}

    def of(self, computing: MemoryByPid, rendering: MemoryByPid) -> List[Holder]:
        """Each `process` of ours, then a total for `others` and one for the `unknown`.

        Others' rendering is left out: a workstation's display server does not make a card shared.
        """
        ours = []
        rest: Dict[str, List[Optional[int]]] = {"others": [], "unknown": []}
        for pid, memory in {**rendering, **computing}.items():
            if pid not in self._known:
                self._known[pid] = self._identify(pid)
            holder = self._known[pid]
            if holder["kind"] == "process":
                ours.append(dict(holder, memory=memory))
            elif pid in computing:
                rest[holder["kind"]].append(memory)
        return ours + [{"kind": kind, "memory": total(each)} for kind, each in rest.items() if each]

    def forget_all_but(self, pids: Set[int]) -> None:
        self._known = {pid: holder for pid, holder in self._known.items() if pid in pids}

    def _identify(self, pid: int) -> Holder:
        try:
            owner = os.stat(f"/proc/{pid}").st_uid
        except OSError:
            hidden = self._same_pids and not os.path.exists("/proc/1")  # by hidepid
            return {"kind": "others" if hidden else "unknown"}
        if owner != os.getuid():
            return {"kind": "others"}
        if not (self._same_pids or "libcuda" in proc.read(f"/proc/{pid}/maps")):
            return {"kind": "unknown"}
        return {"kind": "process", "pid": pid, "command": _command(pid), "lineage": _lineage(pid)}


def without_lineage(holder: Holder) -> Holder:
    """As users get it. The lineage serves only to find its kernel."""
    return {key: value for key, value in holder.items() if key != "lineage"}


def total(amounts: Iterable[Optional[int]]) -> Optional[int]:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _command(pid: int) -> str:
    words = proc.read(f"/proc/{pid}/cmdline").split("\0")[:3]
    return " ".join(map(os.path.basename, words)).strip()[:80]


def _lineage(pid: int) -> List[int]:
    """It and its ancestors, with their sessions' leaders, which an orphan still remembers."""
    pids: List[int] = []
    process = proc.find(pid)
    while process and len(pids) < 200:
        pids += [process.pid, process.session]
        process = proc.find(process.parent)
    return sorted(set(pids), key=pids.index)
