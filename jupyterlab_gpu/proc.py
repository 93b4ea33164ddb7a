"""Reads processes from Linux's /proc. On a system without it, no process is found."""

import os
import re
from typing import Dict, List, NamedTuple, Optional


class Process(NamedTuple):
    """The fields of /proc/PID/stat that gpunb uses."""

    pid: int
    parent: int
    session: int
    cpu_ticks: int  # with those of the children that it has waited for
    resident_pages: int


def pids() -> List[int]:
    try:
        return [int(name) for name in os.listdir("/proc") if name.isdecimal()]
    except OSError:
        return []


def find(pid: int) -> Optional[Process]:
    """The process with this pid, or None if there is none."""
    fields = read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    if len(fields) < 22:
        return None
    ticks = sum(map(int, fields[11:15]))
    return Process(pid, int(fields[1]), int(fields[3]), ticks, int(fields[21]))


def environ(pid: int) -> Dict[str, str]:
    """The environment that a process started with. Empty for another user's process."""
    try:
        with open(f"/proc/{pid}/environ", "rb") as file:
            pairs = (entry.partition("=") for entry in os.fsdecode(file.read()).split("\0"))
    except OSError:
        return {}
    return {name: value for name, _, value in pairs if name}


def system_memory(path: str = "/proc/meminfo") -> Optional[Dict[str, int]]:
    """The machine's `used` and `total` bytes, or None if it does not say."""
    kibibytes = dict(re.findall(r"^(MemTotal|MemAvailable): *(\d+)", read(path), re.M))
    if len(kibibytes) < 2:
        return None
    total, available = (int(kibibytes[key]) * 1024 for key in ("MemTotal", "MemAvailable"))
    return {"used": total - available, "total": total}


def read(path: str) -> str:
    """A file's text. Empty if it cannot be read, as when its process has just ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
