"""Has a login's TCP connection come back promptly from an outage. It needs Linux 6.15.

TCP doubles its wait after each lost packet, so a connection that survives an outage stays silent
for about as long again. A new login is quicker, but may cost a one-time code. This caps the wait at
our end. The login node's end keeps its own, for whatever it sent during the outage.
"""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

_TCP_USER_TIMEOUT, _TCP_NOTSENT_LOWAT, _TCP_RTO_MAX_MS = 18, 25, 44
_PIDFD_GETFD = 438  # the system call, which Python does not wrap
_OPTIONS = {
    # TCP gives up after fifteen tries. This keeps the quarter of an hour that those usually take.
    _TCP_USER_TIMEOUT: 15 * 60 * 1000,
    # So that an upload does not queue up in front of the heartbeat.
    _TCP_NOTSENT_LOWAT: 128 * 1024,
    _TCP_RTO_MAX_MS: 2000,
}


@functools.cache
def are_available() -> bool:
    with contextlib.suppress(OSError), socket.socket() as trial:
        return sys.platform == "linux" and trial.getsockopt(socket.IPPROTO_TCP, _TCP_RTO_MAX_MS) > 0
    return False


def turn_on(wire: socket.socket) -> None:
    """Does nothing to a socket that is not a TCP connection."""
    if are_available():
        with contextlib.suppress(OSError):
            wire.getpeername()  # one that is still connecting must keep its own time limit
            for option, value in _OPTIONS.items():
                wire.setsockopt(socket.IPPROTO_TCP, option, value)


def turn_on_for(ssh: subprocess.Popen[bytes]) -> None:
    """Does the same to the sockets of an ssh and of its jump hosts' ssh, until it has logged in.

    It then goes into the background, where Ubuntu lets us touch it no longer.
    """
    while are_available() and ssh.returncode is None:
        with contextlib.suppress(OSError):  # a process or a descriptor has just gone
            for pid in _with_descendants(ssh.pid):
                if Path(f"/proc/{pid}/comm").read_bytes() == b"ssh\n":
                    for wire in _sockets_of(pid):
                        turn_on(wire)
        time.sleep(0.05)


def _with_descendants(pid: int) -> Iterator[int]:
    yield pid
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield from _with_descendants(int(child))


def _sockets_of(pid: int) -> Iterator[socket.socket]:
    """A copy of each, which lasts until the next is asked for."""
    import ctypes  # slow, so while ssh logs in and not before

    if sys.platform != "linux":
        return
    with open(os.pidfd_open(pid), "rb", buffering=0) as process:
        for link in Path(f"/proc/{pid}/fd").iterdir():
            if os.readlink(link).startswith("socket:"):
                copy = ctypes.CDLL(None).syscall(_PIDFD_GETFD, process.fileno(), int(link.name), 0)
                if copy >= 0:
                    with socket.socket(fileno=copy) as wire:
                        yield wire
