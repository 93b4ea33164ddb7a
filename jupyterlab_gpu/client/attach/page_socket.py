"""The websocket on which a page talks to this command itself, and not to Jupyter.

It is the one thing that a page can still reach in an outage, between two jobs and at the end. A
browser opens a new connection for each websocket, so its first bytes tell it from Jupyter's.
"""

import contextlib
import json
import re
import socket
import threading
from collections.abc import Iterator
from typing import Any

import wsproto
from wsproto import events
from wsproto.utilities import ProtocolError

_REQUEST = re.compile(rb"GET /([a-z0-9-]+)/jupyterlab-gpu/v1/client[ ?]")
_LONGEST_MESSAGE = 4096
# Chromium delays a websocket after many have failed, so a page that waits for us does not use one.
_WE_ARE_HERE = b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"


def session_asked_for(first_bytes: bytes) -> str | None:
    """The session's id, if a connection that starts with these is a page's socket."""
    found = _REQUEST.match(first_bytes)
    return found[1].decode() if found else None


class PageSocket:
    """Carries JSON objects. Any thread may send."""

    def __init__(self, browser: socket.socket) -> None:
        self._browser = browser
        self._protocol = wsproto.WSConnection(wsproto.ConnectionType.SERVER)
        self._lock = threading.Lock()

    def messages(self) -> Iterator[dict[str, Any]]:
        """Each one that the page sends, until it closes or stops making sense."""
        text = ""
        with contextlib.suppress(ProtocolError, ValueError, TypeError):
            for event in self._events():
                if isinstance(event, events.Request):
                    self._send(events.AcceptConnection())
                elif isinstance(event, events.TextMessage):
                    text += event.data
                    if len(text) > _LONGEST_MESSAGE:
                        return
                    if event.message_finished:
                        yield dict(json.loads(text))
                        text = ""
                elif isinstance(event, events.CloseConnection):
                    return

    def send(self, kind: str, **fields: object) -> None:
        self._send(events.TextMessage(json.dumps({"type": kind, **fields})))

    def close(self) -> None:
        self._send(events.CloseConnection(1000))
        with contextlib.suppress(OSError):
            self._browser.shutdown(socket.SHUT_RDWR)

    def _events(self) -> Iterator[events.Event]:
        while data := self._browser.recv(_LONGEST_MESSAGE):
            with self._lock:
                try:
                    self._protocol.receive_data(data)
                except ProtocolError:  # a plain request, by which a page asks whether we are here
                    self._browser.sendall(_WE_ARE_HERE)
                    return
                received = list(self._protocol.events())
            yield from received

    def _send(self, event: events.Event) -> None:
        with self._lock, contextlib.suppress(OSError, ProtocolError):
            self._browser.sendall(self._protocol.send(event))
