"""Finds the ports on which the job's programs listen, for the sidebar's list.

It never connects to one: a debugger or a rendezvous would take that for its peer.
"""

import contextlib
import json
import os
import re
import time
from typing import Any, Callable, Dict, List, NamedTuple, Set

from .. import proc
from ..gpu.holders import lineage
from .listening_sockets import Listening, listening_sockets

#: A `port`, the `addresses` on which it listens, and its `program`, `pid` and `lineage`.
Port = Dict[str, Any]

_REFRESH_SECONDS = 2.0
_LARGEST_CONNECTION_FILE = 4096
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|julia|Rscript")


class _Process(NamedTuple):
    pid: int
    lineage: List[int]
    sockets: List[Listening]  # in the order of their descriptors


class JobListeners:
    def __init__(self, is_of_job: Callable[[List[int]], bool]) -> None:
        """`is_of_job` is given a process's lineage."""
        self._is_of_job = is_of_job
        self._sockets: Set[Listening] = set()
        self._ports: List[Port] = []
        self._next_refresh = 0.0

    def find(self) -> List[Port]:
        """The job's ports in order. It reads processes only if the user's sockets have changed."""
        if time.monotonic() >= self._next_refresh:
            self._next_refresh = time.monotonic() + _REFRESH_SECONDS
            sockets = listening_sockets(os.getuid())
            if sockets != self._sockets:
                self._sockets, self._ports = sockets, self._describe(sockets)
        return self._ports

    def _describe(self, sockets: Set[Listening]) -> List[Port]:
        by_link = {f"socket:[{each.inode}]": each for each in sockets}
        jupyter_and_ancestors = lineage(os.getpid())  # one of which has the gateway
        found: Dict[int, Port] = {}
        # A fork has its parent's sockets too, so each goes to the eldest process.
        for process in sorted(self._processes(by_link), key=lambda each: len(each.lineage)):
            argv = proc.read(f"/proc/{process.pid}/cmdline").split("\0")
            is_ours = process.pid in jupyter_and_ancestors
            listed = [] if is_ours else _without_kernel_ports(process.sockets, argv)
            for each in sockets.intersection(listed):
                facts = {"program": _program(argv), "pid": process.pid, "lineage": process.lineage}
                port = found.setdefault(each.port, dict(facts, port=each.port, addresses=[]))
                port["addresses"] = sorted({*port["addresses"], each.address})
            sockets = sockets.difference(process.sockets)
        return [found[number] for number in sorted(found)]

    def _processes(self, by_link: Dict[str, Listening]) -> List[_Process]:
        """The job's processes that hold any of those sockets."""
        processes = []
        for pid in proc.pids():
            with contextlib.suppress(OSError):  # another user's, or it has just ended
                held = [by_link[link] for link in _open_files(pid) if link in by_link]
                if held:
                    processes.append(_Process(pid, lineage(pid), held))
        return [each for each in processes if self._is_of_job(each.lineage)]


def _open_files(pid: int) -> List[str]:
    links = []
    for descriptor in sorted(os.listdir(f"/proc/{pid}/fd"), key=int):
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    return links


def _without_kernel_ports(sockets: List[Listening], argv: List[str]) -> List[Listening]:
    """Leaves out a kernel's own ports, whoever started it, and keeps those of its user's code."""
    connection = next(filter(None, map(_connection_file, argv)), None)
    if not connection:
        return sockets
    channels = [value for key, value in connection.items() if key.endswith("_port")]
    is_tcp = connection.get("transport") != "ipc"
    rest = [each for each in sockets if not (is_tcp and each.port in channels)]
    # Before it runs any code, ipykernel opens one more, for the output of its forks.
    return rest[1:] if any("ipykernel" in word for word in argv) else rest


def _connection_file(word: str) -> Dict[str, Any]:
    """What a kernel's connection file holds, if that word of a command line names one."""
    path = word.partition("=")[2] if word.startswith("-") else word
    with contextlib.suppress(OSError, ValueError):
        is_json = path.endswith(".json") and os.path.isfile(path)
        if is_json and os.path.getsize(path) <= _LARGEST_CONNECTION_FILE:
            fields = json.loads(proc.read(path))
            return fields if isinstance(fields, dict) and "shell_port" in fields else {}
    return {}


def _program(argv: List[str]) -> str:
    """Its name or, for an interpreter, its script's or module's. Later arguments may be secret."""
    name = os.path.basename(argv[0].partition(" ")[0])
    if _INTERPRETER.fullmatch(name):
        for word in argv[1:]:
            if word in ("-c", "-e", "-"):
                break
            if word and not word.startswith("-"):
                return name if "ipykernel" in word else os.path.basename(word)[:80]
    return name[:80]
