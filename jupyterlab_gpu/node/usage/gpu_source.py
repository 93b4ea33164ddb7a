"""Reads the GPUs as the job's work sees them, with one sampler for the whole supervisor."""

import os
import threading
from typing import Dict, Mapping, Optional

from ... import proc
from ...gpu.problems import NO_GPU_VALUES
from ...gpu.reader import GpuReader
from ...gpu.report import Report
from ...job import gpu_grant
from ...job.current import DEVICE_VARIABLES
from ...record import files
from ..work import is_reaper

# In the command line of the process that stands between a shell and its reaper.
_SHELLS_PARENT = "shell_process"


class GpuSource:
    """A reader of the GPUs that any thread may use."""

    def __init__(self, environ: Mapping[str, str], quiet: bool = False) -> None:
        self.environ = environ
        self._reader = GpuReader({"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **environ}, quiet)
        self._lock = threading.Lock()
        self.close = self._reader.close
        self.cpu_seconds = self._reader.cpu_seconds

    def read(self, timeout: float) -> Report:
        with self._lock:
            return self._reader.read(timeout)


def has_no_gpu(environ: Mapping[str, str]) -> bool:
    """Whether the job's variables say so, which saves starting a sampler."""
    return gpu_grant(environ).none or environ.get("CUDA_VISIBLE_DEVICES") in NO_GPU_VALUES


def environment_of_work(processes: Mapping[int, proc.Process]) -> Optional[Dict[str, str]]:
    """That of a batch job's command or of a shell, or None while it is being loaded.

    A module may be what brings the driver's libraries. But the job's cards are all of those that it
    was given, however few the command chooses to see.
    """
    first_child = {each.parent: each.pid for each in sorted(processes.values(), reverse=True)}
    for reaper in filter(is_reaper, processes):
        pid = first_child.get(reaper, 0)
        if _SHELLS_PARENT in _command(pid):
            pid = first_child.get(pid, 0)
        command = _command(pid)
        is_loading = f"/{files.ENVIRONMENT_SCRIPT}\0" in command or command == _command(reaper)
        own = proc.environ(pid) if command and not is_loading else None
        if own:
            given = {name: os.environ[name] for name in DEVICE_VARIABLES if name in os.environ}
            return {**os.environ, **own, **given}
    return None


def _command(pid: int) -> str:
    return proc.read(f"/proc/{pid}/cmdline")
