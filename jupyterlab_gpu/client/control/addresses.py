"""Where each gpunb process that takes requests can be reached: a file in a private folder.

It listens on a Unix socket beside that file. Python has none on Windows, so there it is a loopback
port, which anyone can reach, or take once the process has died. So each end first proves that it
has read the file.
"""

import contextlib
import json
import os
import socket
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..errors import Failure
from ..whole_file import write_whole
from .channel import Channel

ANSWER_SECONDS = 15

# What a Unix socket with a full backlog gives. On macOS, a dead process's gives the same.
_BUSY = ConnectionRefusedError if sys.platform == "darwin" else BlockingIOError
_TRIES_WHILE_BUSY = 20


#: For each role that this very process has, a way to reach it that needs no address.
OWN_ROLES: dict[str, Callable[[], Channel]] = {}


class Address(NamedTuple):
    """One process's file. Later releases must read it, to replace the background process."""

    path: Path  # of its file
    pid: int
    place: str | int  # a socket's path, or a port
    knock: str  # what a caller sends first
    answer: str  # what it must get back
    build: str  # which installation of gpunb listens

    def connect(self) -> Channel:
        """Opens a channel. Raises TimeoutError if the process is stuck, or OSError if gone."""
        with contextlib.ExitStack() as on_failure:
            try:
                stream = self._dial()
            except (ConnectionRefusedError, FileNotFoundError):
                self.remove()
                raise
            channel = on_failure.enter_context(Channel(stream))
            stream.sendall(self.knock.encode())
            if channel.read(len(self.answer)) != self.answer.encode():
                self.remove()
                raise ConnectionError("another program has taken its port")
            stream.settimeout(None)
            on_failure.pop_all()
        return channel

    def is_stale(self) -> bool:
        """Whether its process is known to have died, with no knock on what may be another's port.

        On Windows it holds a file open in place of the socket, and that cannot then be removed.
        """
        if sys.platform != "win32":
            return False
        try:
            self.path.with_suffix("").unlink(missing_ok=True)
        except OSError:
            return False
        return True

    def publish(self) -> None:
        fields = {key: value for key, value in self._asdict().items() if key != "path"}
        write_whole(self.path, json.dumps(fields).encode())

    def remove(self) -> None:
        for path in (self.path, self.path.with_suffix("")):
            with contextlib.suppress(OSError):
                path.unlink()

    def _dial(self) -> socket.socket:
        for _ in range(_TRIES_WHILE_BUSY):
            with contextlib.suppress(_BUSY):
                return self._dial_once()
            time.sleep(0.05)
        return self._dial_once()

    def _dial_once(self) -> socket.socket:
        if sys.platform == "win32" or isinstance(self.place, int):
            return socket.create_connection(("127.0.0.1", int(self.place)), ANSWER_SECONDS)
        with socket.socket(socket.AF_UNIX) as stream:
            stream.settimeout(ANSWER_SECONDS)
            stream.connect(self.place)
            return stream.dup()


def published(role: str) -> Iterator[Address]:
    """The addresses of the processes in that role, some of which may have died."""
    try:
        paths = sorted(folder().glob(f"{role}-*.json"))
    except (Failure, OSError):  # then none could have been published either
        return
    for path in paths:
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            fields = json.loads(path.read_text())
            address = Address(path, *(fields[name] for name in Address._fields[1:]))
            if address.is_stale():
                address.remove()
            else:
                yield address


def folder() -> Path:
    """The addresses' folder. Each state folder has its own, since it has its own sessions."""
    state = platformdirs.user_state_path("gpunb", appauthor=False)
    if sys.platform == "win32":
        path = state / "control"
    else:
        from ..private_folder import private_folder

        # The first release fails on any folder there whose name has no hyphen.
        path = private_folder() / f"control.{zlib.crc32(os.fsencode(state)):08x}-sockets"
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
