"""Reports on the GPUs from a child process, because a driver call can hang for good."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from typing import Mapping, Optional

from . import child, cuda
from .model import Problem
from .report import Report, without_readings

HUNG_SECONDS = cuda.PATIENCE_SECONDS + 30.0
RESTART_SECONDS = 30.0

SILENT = Problem(
    "The NVIDIA driver is not answering.",
    "It can take a minute to wake. If this lasts, the node is faulty: try another.",
)
CRASHED = Problem(
    "The process that reads the GPUs has ended.",
    "It will be started again. Jupyter's log may say why.",
)


def has_answered(report: Report) -> bool:
    return report["problem"] not in (SILENT.cause, CRASHED.cause)


class Watch:
    def __init__(self, environ: Optional[Mapping[str, str]] = None) -> None:
        self._environ = environ
        self._child: Optional[_Child] = None
        self._next_start = 0.0
        self._problem = SILENT
        self._last: Optional[Report] = None

    def read(self, patience: float) -> Report:
        """A new report, or after `patience` seconds one that says why there is none."""
        # One that is stuck in the driver cannot be killed. Never pile up more behind it.
        if (self._child is None or self._child.gone()) and time.monotonic() >= self._next_start:
            self._child = _Child(self._environ)
        if self._child is None or self._child.killed:
            return without_readings(self._last, self._problem)
        line = self._child.answer(patience)
        if line and line.endswith(b"\n"):
            self._last = json.loads(line.decode())
            return dict(self._last)
        self._problem = SILENT if line is None else CRASHED
        if line is not None or self._child.silent_for() > HUNG_SECONDS:
            self._next_start = max(self._next_start, time.monotonic() + RESTART_SECONDS)
            self._child.kill()
        return without_readings(self._last, self._problem)

    def close(self) -> None:
        self._next_start = float("inf")
        if self._child:
            self._child.kill()


class _Child:
    def __init__(self, environ: Optional[Mapping[str, str]]) -> None:
        self.killed = False
        self._asked_at: Optional[float] = None
        self._lines: "queue.Queue[bytes]" = queue.Queue()
        self._process = subprocess.Popen(
            child.command("jupyterlab_gpu.gpu.sampler"),
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # out of reach of Ctrl-C in the server's terminal
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def answer(self, patience: float) -> Optional[bytes]:
        """Empty if it has ended, and None if it is late; then the question still stands."""
        if self._asked_at is None and self._process.stdin:
            self._asked_at = time.monotonic()
            with contextlib.suppress(OSError, ValueError):
                os.write(self._process.stdin.fileno(), b"\n")
        try:
            line = self._lines.get(timeout=patience)
        except queue.Empty:
            return None
        self._asked_at = None
        return line

    def silent_for(self) -> float:
        return 0 if self._asked_at is None else time.monotonic() - self._asked_at

    def gone(self) -> bool:
        return self.killed and self._process.poll() is not None

    def kill(self) -> None:
        self.killed = True
        if sys.platform != "win32" and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)  # with any child in cuInit
        self._process.kill()
        self._lines.put(b"")  # a process that is stuck in the driver closes no pipe

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(b"")
