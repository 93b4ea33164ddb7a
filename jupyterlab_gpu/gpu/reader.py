"""Gets reports on the job's GPUs from the sampler, and restarts it if it hangs or crashes.

The caller's own process never loads the driver, because a driver call can hang for good.
"""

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

from .. import proc
from . import child
from .model import Problem
from .report import Report, without_readings

#: A sampler that is silent for this long is killed. The next starts RESTART_SECONDS later.
HUNG_SECONDS = child.DRIVER_TIMEOUT_SECONDS + 30.0
RESTART_SECONDS = 30.0

NOT_ANSWERING = Problem(
    "The GPU driver is not answering.",
    "It can take a minute to wake. If this lasts, the node is faulty: try another.",
)
CRASHED = Problem(
    "The process that reads the GPUs has ended.",
    "It will be started again. Jupyter's log may say why.",
)


def has_answered(report: Report) -> bool:
    """Whether the report came from the sampler, and is not a stand-in for a missing one."""
    return report["problem"] not in (NOT_ANSWERING.cause, CRASHED.cause)


def why_unread(report: Report) -> Optional[str]:
    """The cause and the advice, if there are GPUs, or may be, whose memory could not be read."""
    is_blank = any(g["memory_used"] is None and not g["system_memory"] for g in report["gpus"])
    if report["problem"] and (is_blank or not has_answered(report)):
        return f"{report['problem']} {report['advice']}"
    return None


class GpuReader:
    """Reads the GPUs that a process with `environ` would have; by default, this process.

    The sampler starts at the first `read`.
    """

    def __init__(self, environ: Optional[Mapping[str, str]] = None, quiet: bool = False) -> None:
        """If `quiet`, what the driver prints stays out of this process's standard error."""
        self._environ, self._quiet = environ, quiet
        self._sampler: Optional[_SamplerProcess] = None
        self._next_start = 0.0
        self._problem = NOT_ANSWERING
        self._last: Optional[Report] = None

    def read(self, timeout: float) -> Report:
        """A new report, or after `timeout` seconds one that says why there is none."""
        # A sampler that is stuck in the driver cannot be killed. Never pile up more behind it.
        has_none = self._sampler is None or self._sampler.has_exited()
        if has_none and time.monotonic() >= self._next_start:
            self._sampler = _SamplerProcess(self._environ, self._quiet)
        if self._sampler is None or self._sampler.killed:
            return without_readings(self._last, self._problem)
        line = self._sampler.request_report(timeout)
        if line and line.endswith(b"\n"):
            self._last = json.loads(line.decode())
            return dict(self._last)
        self._problem = NOT_ANSWERING if line is None else CRASHED
        if line is not None or self._sampler.seconds_unanswered() > HUNG_SECONDS:
            self._next_start = max(self._next_start, time.monotonic() + RESTART_SECONDS)
            self._sampler.kill()
        return without_readings(self._last, self._problem)

    def cpu_seconds(self) -> float:
        """The running sampler's CPU time. 0 if there is none, or the system does not say."""
        stat = proc.read(f"/proc/{self._sampler.pid}/schedstat") if self._sampler else ""
        return int(stat.split()[0]) / 1e9 if stat else 0

    def close(self) -> None:
        self._next_start = float("inf")
        if self._sampler:
            self._sampler.kill()


class _SamplerProcess:
    """One running sampler, and the pipes to it."""

    def __init__(self, environ: Optional[Mapping[str, str]], quiet: bool) -> None:
        self.killed = False
        self._asked_at: Optional[float] = None
        self._lines: "queue.Queue[bytes]" = queue.Queue()
        self._process = subprocess.Popen(
            child.command("jupyterlab_gpu.gpu.sampler"),
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            start_new_session=True,  # out of reach of Ctrl-C in the server's terminal
        )
        self.pid = self._process.pid
        threading.Thread(target=self._read_lines, daemon=True).start()

    def request_report(self, timeout: float) -> Optional[bytes]:
        """Asks for a report and returns its line: empty if the sampler has ended, None if late.

        After a timeout the request still stands, and the next call waits for its answer.
        """
        if self._asked_at is None and self._process.stdin:
            self._asked_at = time.monotonic()
            with contextlib.suppress(OSError, ValueError):
                os.write(self._process.stdin.fileno(), b"\n")
        try:
            line = self._lines.get(timeout=timeout)
        except queue.Empty:
            return None
        self._asked_at = None
        return line

    def seconds_unanswered(self) -> float:
        return 0 if self._asked_at is None else time.monotonic() - self._asked_at

    def has_exited(self) -> bool:
        """Whether it was killed and has really ended."""
        return self.killed and self._process.poll() is not None

    def kill(self) -> None:
        self.killed = True
        if sys.platform != "win32" and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)  # with any child in cuInit
        self._process.kill()
        self._lines.put(b"")  # a process that is stuck in the driver closes no pipe

    def _read_lines(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(b"")
