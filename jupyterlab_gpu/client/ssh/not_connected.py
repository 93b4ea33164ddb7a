"""Stands in for a connection until there is one."""

import socket
from concurrent.futures import Future
from contextlib import AbstractContextManager

from ..cancellation import NEVER, Cancellation
from .connection import Connection, Lost, Output, answered_probe


class NotConnected(Connection):
    """Behaves as a connection that has closed."""

    def __init__(self, host: str) -> None:
        self.host = host

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        raise Lost(self.host)

    def shell(self) -> AbstractContextManager[socket.socket]:
        raise Lost(self.host)

    def dial(self, host: str, port: int) -> socket.socket:
        raise ConnectionError("there is no login yet")

    def probe(self) -> AbstractContextManager[Future[bool]]:
        return answered_probe(False)

    def forwarding_refusal(self) -> str | None:
        raise Lost(self.host)

    def close(self) -> None:
        """Nothing was opened."""
