"""Reaches the background process, and starts or replaces it when that is needed."""

import contextlib
import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import platformdirs

from ..errors import Failure, tail
from .addresses import ANSWER_SECONDS, OWN_ROLES, Address, folder, published
from .channel import Channel

ROLE = "background"

_PACKAGE = Path(__file__).parents[2]
# It must be this very gpunb, whatever the current folder and PYTHONPATH hold.
_MAIN = (
    "import sys; sys.path[0] = sys.argv[1]; "
    "from jupyterlab_gpu.client.cli.background_process import main; main()"
)
_START_SECONDS = 60
_SIGKILL = 9  # Windows has no name for it, and ends a process for any number


def reach() -> Channel:
    """A channel for one request. The process stays for as long as that is open."""
    if channel := reach_if_running():
        return channel
    with _turn():
        return reach_if_running() or _start()


def reach_if_running() -> Channel | None:
    if reach_itself := OWN_ROLES.get(ROLE):
        return reach_itself()
    return next(filter(None, map(_connect, published(ROLE))), None)


def reach_process(pid: int) -> Channel | None:
    """A channel to that very one, if it answers. It is not replaced for being slow."""
    if pid == os.getpid():
        return reach_if_running()
    for address in published(ROLE):
        if address.pid == pid:
            with contextlib.suppress(OSError):
                return address.connect()
    return None


def end_if_outdated() -> None:
    """Ends one that runs other code than this command does. Its sessions stay on record."""
    for address in published(ROLE):
        if address.build != build() and (channel := _connect(address)):
            with channel, contextlib.suppress(OSError):
                channel.socket.settimeout(ANSWER_SECONDS)
                channel.ask("quit")  # which is never answered: the channel closes as it exits
            _await_exit(address)


@cache
def build() -> str:
    """Changes whenever gpunb is installed anew, or its code is edited."""
    stamps = [_stamp(path) for path in sorted(_PACKAGE.rglob("*.py"))]
    return hashlib.sha256(repr([str(_PACKAGE), stamps]).encode()).hexdigest()[:16]


def log_file() -> Path:
    return platformdirs.user_state_path("gpunb", appauthor=False) / "background.log"


def has_gone() -> Failure:
    return Failure(
        "gpunb's background process has ended.",
        evidence=_last_words(),
        advice=f"Run the same command again. Its log is {log_file()}.",
    )


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns


def _connect(address: Address) -> Channel | None:
    try:
        return address.connect()
    except TimeoutError:
        # It is stuck, and holds its sessions' ports.
        with contextlib.suppress(OSError):
            if not address.is_stale():  # or the pid could be another's by now
                os.kill(address.pid, _SIGKILL)
        _await_exit(address)
    except OSError:
        pass
    return None


def _await_exit(address: Address) -> None:
    """Gives the system a moment to free its ports, which its successor wants."""
    time.sleep(0.2)
    address.remove()


@contextlib.contextmanager
def _turn() -> Iterator[None]:
    """Holds the right to start it, so that two commands do not start one each."""
    import filelock  # slow to import

    with filelock.FileLock(folder() / "starting"):
        yield


def _start() -> Channel:
    try:
        process = _spawn()
    except OSError as error:
        raise Failure(
            "gpunb could not start its background process.",
            evidence=str(error),
            advice=f"Check that you can write to {log_file()}, and start programs. "
            "'gpunb connect' and 'gpunb attach' work without it.",
        ) from error
    deadline = time.monotonic() + _START_SECONDS
    while not (channel := reach_if_running()):
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            raise has_gone()
        time.sleep(0.01)
    return channel


def _spawn() -> subprocess.Popen[bytes]:
    """Starts it, with no terminal, pipe, process group or current folder of this command's."""
    log_file().parent.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(OSError):
        log_file().replace(log_file().with_suffix(".log.old"))  # which may tell of a crash
    with open(log_file(), "ab", opener=lambda path, how: os.open(path, how, 0o600)) as log:
        start: Callable[..., subprocess.Popen[Any]] = partial(
            subprocess.Popen,
            [sys.executable, "-c", _MAIN, _PACKAGE.parent, "gpunb-background"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=_PACKAGE.anchor,
            start_new_session=True,
        )
        if sys.platform != "win32":
            return start()
        # A hidden console of its own. With none, each `ssh -G` that it runs would open a window.
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:  # a job object around this command may kill all that is in it when it closes
            return start(creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # that job lets nothing out
            return start(creationflags=flags)


def _last_words() -> str:
    with contextlib.suppress(OSError):
        return tail(log_file().read_text(errors="replace"), 3)
    return ""
