"""One request from a gpunb process to another, and what comes back.

A message is a length and a JSON object with a `type`. The request is followed by any others that
it calls for, and then a `reply` or a `failure`. After a reply, the socket may carry a stream.
"""

import contextlib
import json
import select
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from ..errors import Failure

Message = dict[str, Any]

_LENGTH = struct.Struct("!I")


class FailureElsewhere(Failure):
    """A Failure that the other process raised. `kind` is the name of its class there."""

    def __init__(self, message: Message) -> None:
        details = {key: message[key] for key in ("evidence", "advice", "status")}
        super().__init__(message["what"], **details)
        self.kind: str = message["kind"]

    def as_one_of(self, *kinds: type[Failure]) -> Failure | None:
        """The same failure in its own class again, if that is one of these."""
        kind = next((each for each in kinds if each.__name__ == self.kind), None)
        return kind(self.what, evidence=self.evidence, advice=self.advice) if kind else None


class Channel:
    """One end of a request. Any method raises OSError if the other process has gone."""

    def __init__(self, stream: socket.socket) -> None:
        self.socket = stream
        with contextlib.suppress(OSError):  # it is TCP only on Windows
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def ask(self, request: str, /, **fields: object) -> Message:
        self.send(request, **fields)
        return self.await_reply()

    def await_reply(self, meanwhile: Callable[[Message], None] = lambda _: None) -> Message:
        """Returns the reply's fields. `meanwhile` gets each message that comes before it."""
        while (message := self.receive())["type"] != "reply":
            if message["type"] == "failure":
                raise FailureElsewhere(message)
            meanwhile(message)
        del message["type"]
        return message

    def reply(self, **fields: object) -> None:
        self.send("reply", **fields)

    def fail(self, failure: Failure) -> None:
        words = {"what": failure.what, "evidence": failure.evidence, "advice": failure.advice}
        self.send("failure", kind=type(failure).__name__, status=failure.status, **words)

    def send(self, message_type: str, /, **fields: object) -> None:
        data = json.dumps({"type": message_type, **fields}).encode()
        self.socket.sendall(_LENGTH.pack(len(data)) + data)

    def receive(self) -> Message:
        (length,) = _LENGTH.unpack(self.read(_LENGTH.size))
        return dict(json.loads(self.read(length)))

    def until_closed(self) -> Iterator[Message]:
        """Each further message. It ends, with no error, when the other end has gone."""
        with contextlib.suppress(OSError):
            while True:
                yield self.receive()

    def hang_up(self) -> None:
        """Ends the request for both ends, and for any thread that is waiting for its reply."""
        # One at a time: macOS does neither half of SHUT_RDWR once the other end has done its own.
        for half in (socket.SHUT_WR, socket.SHUT_RD):
            with contextlib.suppress(OSError):
                self.socket.shutdown(half)

    def read(self, size: int) -> bytes:
        """Reads that much and no further, because what follows may be a stream's."""
        data = bytearray()
        while len(data) < size:
            self._heed_ctrl_c()
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionError("the other gpunb process has gone")
            data += more
        return bytes(data)

    def _heed_ctrl_c(self) -> None:
        """Waits for data in short steps, because on Windows no signal ends a socket's own wait."""
        if sys.platform == "win32" and threading.current_thread() is threading.main_thread():
            while self.socket.gettimeout() is None and not any(
                select.select([self.socket], [], [], 0.1)
            ):
                pass

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()
