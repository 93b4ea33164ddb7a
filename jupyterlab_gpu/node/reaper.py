"""Runs a command, and leaves none of its descendants behind.

    reaper.py (--plain | --linger | --patient) [LEFTOVER ...] -- COMMAND ...

Kernels start process sessions of their own, so killing a process group misses them, and some
schedulers kill the supervisor without warning. So Jupyter runs under this separate process, which
adopts its orphans. It ends them all when the command exits, on SIGTERM, or when its standard
input closes. The last means that the supervisor is dead, so it removes the LEFTOVER files too.
With --linger, what the command leaves running may go on until one of the other two happens.
With --patient, they all have longer to answer SIGTERM, as a training run may save its state.
"""

import contextlib
import ctypes
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from typing import Callable, Dict, List, Optional

GRACE_SECONDS, PATIENT_SECONDS = 5.0, 60.0
#: What schedulers send, on request, before the time limit.
PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2)
_PR_SET_CHILD_SUBREAPER = 36


def command(words: List[str], leftovers: List[str], manner: str = "--plain") -> List[str]:
    """The command that runs `words` under a reaper."""
    return [sys.executable, "-I", os.path.abspath(__file__), manner, *leftovers, "--", *words]


class Reaper:
    def __init__(self, command: List[str]) -> None:
        self.status: Optional[int] = None
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        # Handlers, unlike the SIG_IGN that a background job starts with, are not inherited.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        for number in PASSED_ON:
            signal.signal(number, self._pass_on)
        os.dup2(2, 1)  # so that whoever reads the command's output sees it end

    def wait(self, linger: bool) -> None:
        """Returns when the command has ended, or we are told to end it."""
        while self._child_runs() or (linger and _descendants()):
            readable, _, _ = select.select([sys.stdin, self._signals], [], [])
            if sys.stdin in readable or signal.SIGTERM in os.read(self._signals, 64):
                return

    def end_all(self, patient: bool) -> None:
        """Ends every descendant: with TERM, and then with KILL.

        A server is told first, as it shuts its kernels down itself. A script's shell just dies.
        """
        if self._child_runs() and not patient:
            os.kill(self._child.pid, signal.SIGTERM)
            _wait_while(self._child_runs, GRACE_SECONDS)
        self._signal_all(signal.SIGTERM)
        # With the supervisor killed, the scheduler has given the GPUs to someone else.
        _wait_while(
            lambda: patient and not _supervisor_is_dead() and bool(self._survivors()),
            PATIENT_SECONDS,
        )
        _wait_while(lambda: bool(self._survivors()), 1)
        _wait_while(lambda: self._signal_all(signal.SIGKILL), GRACE_SECONDS)

    def _pass_on(self, number: int, _: object) -> None:
        if self.status is None:
            os.kill(self._child.pid, number)

    def _signal_all(self, number: int) -> bool:
        survivors = self._survivors()
        for pid in survivors:
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        return bool(survivors)

    def _survivors(self) -> List[int]:
        child = [self._child.pid] if self._child_runs() else []
        return _descendants() or child

    def _child_runs(self) -> bool:
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if pid == 0:
                    break
                if pid == self._child.pid:
                    killed = os.WIFSIGNALED(status)
                    self.status = 128 + os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)
        return self.status is None


def _descendants() -> List[int]:
    children: Dict[int, List[int]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else []:
        with contextlib.suppress(OSError, ValueError, IndexError):
            pid = int(name)
            with open(f"/proc/{pid}/stat", "rb") as stat:
                parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(pid)
    family = [os.getpid()]
    for pid in family:
        family.extend(children.pop(pid, []))
    return family[1:]


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def _supervisor_is_dead() -> bool:
    return bool(select.select([sys.stdin], [], [], 0)[0])


def main(arguments: List[str]) -> int:
    manner, split = arguments[0], arguments.index("--")
    reaper = Reaper(arguments[split + 1 :])
    reaper.wait(linger=manner == "--linger")
    reaper.end_all(patient=manner == "--patient")
    if _supervisor_is_dead():
        for leftover in arguments[1:split]:
            shutil.rmtree(leftover, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.unlink(leftover)
    return 1 if reaper.status is None else reaper.status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
