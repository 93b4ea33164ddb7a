"""What the benchmarks measure and report alike."""

import re
import statistics
import time
from collections.abc import Iterable, Sequence

from jupyterlab_gpu import proc


def spread(values: Sequence[float], unit: str = "s", digits: int = 2) -> str:
    """The median, then the least and the most."""
    median, least, most = (f"{f(values):.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} {unit} ({least} to {most})"


def share_of_a_core(pids: Sequence[int], seconds: float) -> float:
    """Watches those processes for that long."""
    began, used = time.monotonic(), _cpu_seconds(pids)
    time.sleep(seconds)
    return (_cpu_seconds(pids) - used) / (time.monotonic() - began)


def private_mib(pids: Iterable[int]) -> float:
    """Resident and not backed by a file, because the system drops those pages as it likes."""
    return _status_mib("RssAnon", pids)


def resident_mib(pids: Iterable[int]) -> float:
    """With its libraries."""
    return _status_mib("VmRSS", pids)


def peak_mib(pids: Iterable[int]) -> float:
    """The most that each has ever had resident, with its libraries."""
    return _status_mib("VmHWM", pids)


def _cpu_seconds(pids: Iterable[int]) -> float:
    # Linux's clock for another process: nanoseconds, where /proc has only hundredths of a second.
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def _status_mib(field: str, pids: Iterable[int]) -> float:
    sizes = (re.search(rf"{field}:\s+(\d+)", proc.read(f"/proc/{pid}/status")) for pid in pids)
    return sum(int(size[1]) for size in sizes if size) / 1024
