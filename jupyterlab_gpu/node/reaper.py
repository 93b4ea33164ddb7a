"""Runs a command, and leaves none of its descendants behind.

    reaper.py (--plain | --linger | --patient) OPEN_FILES [LEFTOVER ...] -- COMMAND ...

Kernels start process sessions of their own, so killing a process group misses them, and some
schedulers kill the supervisor without warning. So Jupyter runs under this separate process, which
adopts its orphans. It ends them all when the command exits, when told to, or when the supervisor
dies, and in that last case it removes the LEFTOVER files too.
With --linger, what the command leaves running may go on until one of the other two happens.
With --patient, they all have longer to answer SIGTERM, as a training run may save its state.
OPEN_FILES is the job's own soft limit, which the supervisor has raised for itself.

Its standard input is a socket to the supervisor, whose end of it is in work.py. Each line is a word
and a number. Signals are only reported, because one that comes here has come to the whole job.
"""

import contextlib
import ctypes
import os
import resource
import select
import shutil
import signal
import subprocess
import sys
import time
from typing import Callable, Dict, List, Optional, Set

GRACE_SECONDS, PATIENT_SECONDS = 5.0, 60.0
#: From the supervisor: end everything; signal the command; signal its process group.
END, SIGNAL, SIGNAL_GROUP = "end", "signal", "group"
#: To the supervisor: the command's return code; why it could not start; a signal that came here.
EXITED, UNSTARTED, GOT = "exited", "unstarted", "got"

_NAMES = "HUP INT QUIT ABRT USR1 USR2 ALRM TERM TSTP URG XCPU VTALRM PROF WINCH IO PWR"
#: The signals that a scheduler or a user may send to a job, and that a process can catch.
JOB_SIGNALS = [
    *(getattr(signal, f"SIG{name}") for name in _NAMES.split() if hasattr(signal, f"SIG{name}")),
    *range(getattr(signal, "SIGRTMIN", 1), getattr(signal, "SIGRTMAX", 0) + 1),
]
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


class Reaper:
    def __init__(self, command: List[str]) -> None:
        """Raises OSError if the command cannot start."""
        self._status: Optional[int] = None
        self._supervisor = os.getppid()
        self._all_told_to_end = False
        self._suspended: Set[int] = set()
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        # Handlers, unlike the SIG_IGN that a background job starts with, are not inherited.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        for number in JOB_SIGNALS:
            signal.signal(number, self._note_signal)
        adopt_orphans()
        _prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)  # if we are stopped then, nobody else wakes us
        self._child = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=_prepare_child)
        self._left_child_in_job = os.getsid(0) != os.getpid()
        if self._left_child_in_job:
            os.setsid()  # to outlive a KILL that is sent to the job's whole session
        os.dup2(2, 1)  # so that whoever reads the command's output sees it end

    def wait(self, linger: bool) -> None:
        """Returns when the command has ended, or we are told to end it."""
        while self._child_runs() or (linger and descendants()):
            readable, _, _ = select.select([0, self._signals], [], [], 1)
            if self._signals in readable:
                os.read(self._signals, 64)
            if 0 in readable and not self._obey():
                return
            self._follow_suspension(is_stopped(self._supervisor))

    def end_all(self, patient: bool) -> None:
        """Ends every descendant: with TERM, and then with KILL.

        A server is told first, as it shuts its kernels down itself. A script's shell just dies.
        """
        signal_each(self._survivors(), signal.SIGCONT)
        if self._child_runs() and not patient:
            os.kill(self._child.pid, signal.SIGTERM)
            wait_while(self._child_runs, GRACE_SECONDS)
        if self._left_child_in_job and self._status in (-signal.SIGTERM, 128 + signal.SIGTERM):
            self._all_told_to_end = True  # by a signal to that session, which we did not get
        if not (patient and self._all_told_to_end):  # a second TERM could cut a save short
            signal_each(self._survivors(), signal.SIGTERM)
        # With the supervisor killed, the scheduler has given the GPUs to someone else.
        wait_while(
            lambda: patient and not self.is_alone() and bool(self._survivors()), PATIENT_SECONDS
        )
        wait_while(lambda: bool(self._survivors()), 1)
        wait_while(lambda: signal_each(self._survivors(), signal.SIGKILL), GRACE_SECONDS)

    def is_alone(self) -> bool:
        """Whether the supervisor has died."""
        if select.select([0], [], [], 0)[0]:
            return not _read_orders()
        return False

    def _obey(self) -> bool:
        """Carries out the supervisor's orders. False if it is time to end."""
        orders = _read_orders()
        for word, number in map(str.split, orders):
            if word == END:
                return False
            if self._child_runs():
                pid = self._child.pid
                signal_each([-pid if word == SIGNAL_GROUP else pid], int(number))
        return bool(orders)

    def _follow_suspension(self, suspended: bool) -> None:
        """Stops and resumes the work with the supervisor, whose group a scheduler may stop."""
        if suspended and not self._suspended:
            self._suspended = {pid for pid in descendants() if not is_stopped(pid)}
            signal_each(list(self._suspended), signal.SIGSTOP)
        elif self._suspended and not suspended:
            signal_each(list(self._suspended.intersection(descendants())), signal.SIGCONT)
            self._suspended = set()

    def _note_signal(self, number: int, _: object) -> None:
        self._all_told_to_end |= number == signal.SIGTERM
        _report(GOT, number)

    def _survivors(self) -> List[int]:
        child = [self._child.pid] if self._child_runs() else []
        return descendants() or child

    def _child_runs(self) -> bool:
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if pid == 0:
                    break
                if pid == self._child.pid:
                    killed = os.WIFSIGNALED(status)
                    self._status = -os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)
                    _report(EXITED, self._status)
        return self._status is None


def adopt_orphans() -> None:
    """Makes this process the parent of any descendant whose own parent dies."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def descendants(spared: Callable[[int], bool] = lambda _: False) -> List[int]:
    """This process's, but for the children that are `spared`, and theirs."""
    children: Dict[int, List[int]] = {}
    for name in os.listdir("/proc") if os.path.isdir("/proc") else []:
        with contextlib.suppress(ValueError, IndexError):
            children.setdefault(int(_stat(int(name))[1]), []).append(int(name))
    family = [pid for pid in children.pop(os.getpid(), []) if not spared(pid)]
    for pid in family:
        family.extend(children.pop(pid, []))
    return family


def is_stopped(pid: int) -> bool:
    return _stat(pid)[:1] == [b"T"]


def signal_each(pids: List[int], number: int) -> bool:
    """Returns whether there were any."""
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)
    return bool(pids)


def wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def _stat(pid: int) -> List[bytes]:
    """A process's state, its parent, and so on. Empty if it has gone."""
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
        return stat.read().rpartition(b")")[2].split()
    return []


def _prepare_child() -> None:
    os.setpgid(0, 0)  # as a job's script leads its group, which its `kill 0` then means
    _prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)  # in case we and the supervisor are killed together


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def _read_orders() -> List[str]:
    """Empty once the supervisor has died."""
    with contextlib.suppress(ConnectionError):  # it died with reports unread
        return os.read(0, 1 << 16).decode().splitlines()
    return []


def _report(word: str, number: int) -> None:
    with contextlib.suppress(OSError):
        os.write(0, f"{word} {int(number)}\n".encode())


def _tidy_if_alone(reaper: Reaper, leftovers: List[str]) -> None:
    for leftover in leftovers if reaper.is_alone() else []:
        shutil.rmtree(leftover, ignore_errors=True)
        with contextlib.suppress(OSError):
            os.unlink(leftover)


def main(arguments: List[str]) -> None:
    manner, open_files, split = arguments[0], int(arguments[1]), arguments.index("--")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, hard))
    try:
        reaper = Reaper(arguments[split + 1 :])
    except OSError as error:
        _report(UNSTARTED, error.errno or 0)
        return
    reaper.wait(linger=manner == "--linger")
    # Also first, as a scheduler that sees the supervisor die may kill us too in a moment.
    _tidy_if_alone(reaper, arguments[2:split])
    reaper.end_all(patient=manner == "--patient")
    _tidy_if_alone(reaper, arguments[2:split])


if __name__ == "__main__":
    main(sys.argv[1:])
