"""A command that runs under a reaper, as the supervisor sees it: Jupyter, batch work or a shell.

The two guard each other. If the supervisor is killed, the reaper ends the work. If the reaper is
killed, the work falls to the supervisor, which ends it here.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from typing import Any, List, Optional, Set

from .. import proc
from ..wire import open_files
from . import reaper
from .exceptions import SessionFailed

PLAIN, LINGER, PATIENT = "--plain", "--linger", "--patient"
#: In the command line of the sampler, and of the probes that it starts.
GPU_READER = "jupyterlab_gpu.gpu."

_reapers: Set[int] = set()
_starting = threading.Lock()  # or a reaper that is not yet in the set would pass for a stray


class Work:
    def __init__(
        self, command: List[str], leftovers: List[str], manner: str = PLAIN, **options: Any
    ) -> None:
        """Starts it. `leftovers` go if the supervisor is killed, and `options` are Popen's.

        With `start_new_session=False` the command stays in our session, though its reaper does not.
        """
        options.setdefault("start_new_session", True)
        #: The command's return code: minus the signal, if one killed it.
        self.status: Optional[int] = None
        self._signals_to_all: Set[int] = set()
        self._unstarted: Optional[int] = None
        self._gone = False
        self._lock = threading.Lock()
        self._socket, its_socket = socket.socketpair()
        script = os.path.abspath(reaper.__file__)
        words = [sys.executable, "-I", script, manner, str(open_files.ORIGINAL), *leftovers]
        with its_socket, _starting:
            self._reaper = subprocess.Popen(
                [*words, "--", *command], stdin=its_socket.fileno(), **options
            )
            _reapers.add(self._reaper.pid)
        self._socket.setblocking(False)
        self.output = self._reaper.stdout

    def is_gone(self) -> bool:
        """Catches up with the reaper. Returns whether it has ended, with all that it ran."""
        with self._lock:
            if self._gone:
                return True
            self._gone = self._reaper.poll() is not None
            self._read_reports()
            if self._gone:
                self._socket.close()
                _reapers.discard(self._reaper.pid)
                if self._reaper.returncode:
                    end_strays()
            elif reaper.is_stopped(self._reaper.pid):  # it could neither report nor clean up
                self._reaper.send_signal(signal.SIGCONT)
            return self._gone

    def poll(self, name: str) -> Optional[int]:
        """The `status`. Raises SessionFailed if there will never be one, as `name` was cut off."""
        if not self.is_gone() or self.status is not None:
            return self.status
        if self._unstarted is not None:
            raise OSError(self._unstarted, os.strerror(self._unstarted))
        code = self._reaper.returncode
        how = f"was killed by signal {-code}" if code < 0 else f"failed with status {code}"
        raise SessionFailed(
            f"The gpunb process that watches over {name} {how}, so {name} was ended.",
            "Start it again. If nobody killed that process, the node may be short of memory.",
        )

    def take_signals_to_all(self) -> Set[int]:
        """The signals that the reaper has had since the last call, as has every other process."""
        self.is_gone()
        taken, self._signals_to_all = self._signals_to_all, set()
        return taken

    def send_signal(self, number: int, to_group: bool) -> None:
        self._order(reaper.SIGNAL_GROUP if to_group else reaper.SIGNAL, number)

    def begin_to_stop(self) -> None:
        self._order(reaper.END, 0)

    def stop(self) -> None:
        """Ends it with all that it started, and waits for that."""
        self.begin_to_stop()
        reaper.wait_while(lambda: not self.is_gone(), float("inf"))

    def _order(self, word: str, number: int) -> None:
        with self._lock, contextlib.suppress(OSError):  # the reaper has ended
            self._socket.sendall(f"{word} {int(number)}\n".encode())

    def _read_reports(self) -> None:
        with contextlib.suppress(OSError):
            for word, number in map(str.split, self._socket.recv(1 << 20).decode().splitlines()):
                if word == reaper.EXITED:
                    self.status = int(number)
                elif word == reaper.UNSTARTED:
                    self._unstarted = int(number)
                else:
                    self._signals_to_all.add(int(number))


def is_reaper(pid: int) -> bool:
    return pid in _reapers


def end_strays() -> None:
    """Ends the processes that a dead reaper has left to this one."""
    for number in (signal.SIGCONT, signal.SIGTERM):
        reaper.signal_each(_strays(), number)
    reaper.wait_while(lambda: bool(_strays()), 2)
    reaper.wait_while(lambda: reaper.signal_each(_strays(), signal.SIGKILL), reaper.GRACE_SECONDS)


def _strays() -> List[int]:
    """Those that are left, having collected any that have ended."""
    with _starting:
        strays = reaper.descendants(spared=_is_our_own)
    for pid in strays:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)
    return strays


def _is_our_own(pid: int) -> bool:
    """Whether the supervisor started this child itself."""
    process = proc.find(pid)
    if pid in _reapers or process is None or process.session == os.getsid(0):
        return True
    return GPU_READER in proc.read(f"/proc/{pid}/cmdline")
