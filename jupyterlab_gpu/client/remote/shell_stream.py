"""A stream to a program on the login node, which tells a slow program from a dead link."""

import io
import socket
import time
from collections.abc import Callable
from typing import Any

from ..cancellation import Cancellation
from ..ssh.connection import SILENCE_SECONDS, Connection, Lost

_CHECK_SECONDS = 0.25


class ShellStream(io.RawIOBase):
    """The socket as a file. A wait can be cancelled, and raises Lost if the link goes silent."""

    def __init__(
        self, stream: socket.socket, connection: Connection, cancellation: Cancellation
    ) -> None:
        stream.settimeout(_CHECK_SECONDS)
        self._stream = stream
        self._connection = connection
        self._cancellation = cancellation
        self._is_abandoned = False

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._move_or_lose(self._stream.recv_into, buffer)

    def write(self, data: Any) -> int:
        if self._is_abandoned:  # a buffer is being closed, and nobody waits for what it holds
            return len(data)
        return self._move_or_lose(self._stream.send, data)

    def abandon(self) -> None:
        self._is_abandoned = True

    def _move_or_lose(self, move: Callable[[Any], int], data: Any) -> int:
        heard_at = time.monotonic()
        while True:
            self._cancellation.check()
            try:
                return move(data)
            except TimeoutError:
                if time.monotonic() - heard_at > SILENCE_SECONDS:
                    if not self._connection.answers(SILENCE_SECONDS, self._cancellation):
                        raise Lost(self._connection.host) from None
                    heard_at = time.monotonic()
