"""Catches the signals that come to the job, and tells whom each was meant for.

The scheduler takes the supervisor for the job's script. It may signal that alone, its process
group, or every process of the job. A signal does not say which, so two other processes bear
witness: one in our group, and the reaper, which is outside it.
"""

import contextlib
import re
import signal
import subprocess
from typing import Optional, Set

from .. import proc
from .reaper import JOB_SIGNALS

#: Those that would end a Jupyter server, and that a scheduler or a user sends to end one.
ENDING = {
    *(signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT),
    *(signal.SIGUSR2, signal.SIGXCPU),
}


class Signals:
    """Notes each signal for the main loop, so that none kills the supervisor."""

    def __init__(self) -> None:
        self.caught: Set[int] = set()
        for number in JOB_SIGNALS:
            signal.signal(number, lambda number, _: self.caught.add(number))

    def allow_suspension(self) -> None:
        """Lets SIGTSTP stop the supervisor, upon which its reapers stop the work."""
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)

    def take(self) -> Set[int]:
        taken, self.caught = self.caught, set()
        return taken


class GroupWitness:
    """A process in our group that blocks every signal, so that /proc shows those sent to it."""

    def __init__(self) -> None:
        self._process: "Optional[subprocess.Popen[bytes]]" = None
        self._replace()

    def take(self) -> Set[int]:
        """The signals that the group has had since the last call."""
        status = proc.read(f"/proc/{self._process.pid}/status") if self._process else ""
        self._replace()
        found = re.search(r"^ShdPnd:\s*(\w+)", status, re.M)
        mask = int(found.group(1), 16) if found else 0
        return {number for number in JOB_SIGNALS if mask >> (number - 1) & 1}

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def _replace(self) -> None:
        self.close()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, JOB_SIGNALS)  # which a child inherits
        with contextlib.suppress(OSError):  # with no witness, signals go to the script alone
            self._process = subprocess.Popen(["cat"], stdin=subprocess.PIPE)  # it ends when we do
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
