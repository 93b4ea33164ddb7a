"""The signs that a session is in use. Each says what it saw since its last look, or None.

One that cannot be read says so, and so counts as use.
"""

import os
import re
import time
from typing import Callable, Dict, Optional

from .. import proc
from ..gpu import reader
from ..gpu.report import may_be_in_use
from ..job.current import CurrentJob
from ..job.usage import ProcessTree
from ..record.contents import Asked
from .busy import is_any_locked
from .jupyter import Jupyter
from .usage.gpu_source import GpuSource
from .work import GPU_READER

Sign = Callable[[], Optional[str]]

# Shares of a core. A waiting kernel takes about 0.1%, and a server with a tab open about 1%.
_WORKING, _SERVING = 0.02, 0.25
_LEAST_TICKS = 3
# An editor's server takes about 5% with nobody at it. Its program lies in a folder such as
# ~/.vscode-server. A user's script may have that among its arguments, as it does under a debugger.
_EDITORS_SERVER = re.compile(
    r"[^\0]*/(\.[\w-]+[-_]server[\w-]*|JetBrains/RemoteDev)/"
    r"|[^\0]*\bnode\0.*(\0--type=(extensionHost|fileWatcher|ptyHost)|/code-server\b)"
)


class Change:
    """Sees a value differ from one look to the next."""

    def __init__(self, meaning: str, read: Callable[[], object]) -> None:
        self._meaning, self._read = meaning, read
        self._last: object = None

    def __call__(self) -> Optional[str]:
        before, self._last = self._last, self._read()
        return self._meaning if before != self._last else None


class KernelUse:
    """Sees a kernel or a terminal at work.

    Jupyter's own figure for the whole server will not do: a page's polls count towards it.
    """

    def __init__(self, jupyter: Jupyter, runtime: str) -> None:
        self._jupyter = jupyter
        self._runtime = runtime
        self._last: object = None

    def __call__(self) -> Optional[str]:
        kernels, terminals = map(self._jupyter.listing, ("api/kernels", "api/terminals"))
        if kernels is None or terminals is None:
            return "Jupyter does not answer"
        times = [each.get("last_activity") for each in kernels + terminals]
        before, self._last = self._last, times
        states = [kernel.get("execution_state") for kernel in kernels]
        if None in times + states:
            return "this Jupyter does not say when its kernels or terminals were last used"
        if "busy" in states or is_any_locked(self._runtime):
            return "a kernel is busy"
        return "a kernel or terminal was used" if times != before else None


class CpuUse:
    """Sees any of the job's processes compute."""

    def __init__(self, server: Optional[int], job: Optional[CurrentJob]) -> None:
        # Some of a job's processes are started by ssh or by the scheduler, and not by us.
        self._processes = ProcessTree(
            os.getpid(), lambda pid: job is not None and job.has_process(pid)
        )
        self._servers = (os.getpid(), server)
        self._ticks: Dict[int, int] = {}
        self._read_at = time.monotonic()

    def __call__(self) -> Optional[str]:
        before, began = self._ticks, self._read_at
        self._ticks = {pid: each.cpu_ticks for pid, each in self._processes.processes().items()}
        self._read_at = time.monotonic()
        if not self._ticks:
            return "this system does not show what its processes are doing"
        whole = (self._read_at - began) * os.sysconf("SC_CLK_TCK")
        for pid, ticks in self._ticks.items():
            spent = ticks - before.get(pid, 0)
            working = spent >= max(_LEAST_TICKS, whole * _WORKING)
            if working and (spent >= whole * _SERVING or not self._is_server(pid)):
                return "a process is using the CPU"
        return None

    def _is_server(self, pid: int) -> bool:
        command = proc.read(f"/proc/{pid}/cmdline")
        return pid in self._servers or GPU_READER in command or is_editors_server(command)


def is_editors_server(command_line: str) -> bool:
    return bool(_EDITORS_SERVER.match(command_line))


class GpuUse:
    """Sees work on one of the job's GPUs."""

    def __init__(self, asked: Asked, source: GpuSource) -> None:
        self._asked_for = asked.wants_gpu
        self._source = source

    def __call__(self) -> Optional[str]:
        report = self._source.read(10)
        if not reader.has_answered(report) or (self._asked_for and not report["gpus"]):
            return "the GPUs cannot be read"
        return "a GPU may be in use" if any(map(may_be_in_use, report["gpus"])) else None
