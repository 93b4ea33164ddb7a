"""Serves each kind of stream that a client can ask the gateway for. See wire/protocol.py."""

import os
import re
import socket
import time
from typing import Dict, Optional

from ..wire import ports, protocol
from ..wire.protocol import Header
from ..wire.relay import relay, send_promptly
from .gateway import Target
from .shells import Shells

# After that many, the client is asleep. Data for it would only make its connection time out.
_UNASKED_BEATS = 30
# No other request shows a user: an open page also polls with PUT and POST.
_SAVE = re.compile(rb"PUT /[^/ ]+/api/contents/")


class Targets:
    def __init__(self, jupyter_port: Optional[int], shells: Shells) -> None:
        self.last_heartbeat_at = 0.0  # from any client
        self.used_at = 0.0  # when a user last typed in a shell, or saved a file in Jupyter
        self._jupyter_port = jupyter_port
        self._shells = shells

    def by_name(self) -> Dict[str, Target]:
        return {
            protocol.CONTROL: self._control,
            protocol.PORT: self._port,
            protocol.EXEC: self._exec,
            **({protocol.JUPYTER: self._jupyter} if self._jupyter_port else {}),
        }

    def _control(self, stream: socket.socket, _: Header) -> None:
        unasked = 0
        while True:
            stream.settimeout(protocol.BEAT_SECONDS * 1.5 if unasked < _UNASKED_BEATS else None)
            try:
                if protocol.read_line(stream) != protocol.PING:
                    return
                self.last_heartbeat_at, unasked = time.monotonic(), 0
            except socket.timeout:
                unasked += 1
            stream.sendall(protocol.PONG)

    def _jupyter(self, stream: socket.socket, _: Header) -> None:
        """Relays to Jupyter, and notes a saved file as a sign of use."""
        saving = False

        def notice(chunk: bytes) -> None:
            nonlocal saving
            saving = saving or bool(_SAVE.match(chunk))

        def notice_reply(chunk: bytes) -> None:
            """Counts only a save that worked: a page with nobody at it retries one that fails."""
            nonlocal saving
            if saving and chunk.startswith(b"HTTP/1.1 2"):
                self._note_use()
            saving = False

        with socket.create_connection((ports.LOOPBACK, self._jupyter_port)) as jupyter:
            send_promptly(jupyter)
            relay(stream, jupyter, notice, notice_reply)

    def _port(self, stream: socket.socket, header: Header) -> None:
        """Relays to another port of the node's loopback, or says why not."""
        port = int(header["port"])
        # Whoever took the port first would get the user's cookies, and a page in their browser.
        if ports.owners(port) - {os.getuid()}:
            stream.sendall(b"another user's program is listening there\n")
            return
        for host in (ports.LOOPBACK, "::1"):
            try:
                service = socket.create_connection((host, port))
            except OSError:
                continue
            with service:
                send_promptly(service)
                stream.sendall(protocol.OPEN)
                relay(stream, service)
            return
        stream.sendall(b"nothing is listening there on the loopback address\n")

    def _exec(self, stream: socket.socket, _: Header) -> None:
        with self._shells.open() as shell:
            relay(stream, shell, lambda _: self._note_use())

    def _note_use(self) -> None:
        self.used_at = time.monotonic()
