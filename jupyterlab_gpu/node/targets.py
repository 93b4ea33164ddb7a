"""Serves each kind of stream that a client can ask the gateway for. See wire/protocol.py."""

import re
import socket
import time
from typing import Callable, Dict, List, Optional

from ..wire import open_files, ports, protocol
from ..wire.protocol import Header
from ..wire.relay import relay
from . import loopback
from .gateway import Target
from .shells import Shells
from .ssh.host import SshHost
from .threads import log

# After that many, the client is asleep. Data for it would only make its connection time out.
_UNASKED_BEATS = 30
_UPLOAD_SECONDS = 1.5  # an upload that is under way has sent something within this time
# No other request shows a user: an open page also polls with PUT and POST.
_SAVE = re.compile(rb"PUT /[^/ ]+/api/contents/")
_AUTOMATIC = re.compile(rb"\r\nx-gpunb-automatic:", re.I)


class Targets:
    def __init__(self, jupyter_port: Optional[int], shells: Shells, ssh_host: SshHost) -> None:
        self.last_heartbeat_at = 0.0  # from any client
        self.used_at = 0.0  # when a user last typed in a shell or over ssh, or saved in Jupyter
        #: Gives a value that changes whenever clients should look at the session's next job.
        self.news: Callable[[], object] = lambda: None
        self._jupyter_port = jupyter_port
        self._shells = shells
        self._ssh_host = ssh_host
        self._room = open_files.Room(files_each=2)
        self._warnings: List[str] = []
        self._received_at = 0.0  # any bytes but a heartbeat

    def by_name(self) -> Dict[str, Target]:
        return {
            protocol.CONTROL: self._control,
            protocol.PORT: self._counted(self._port),
            protocol.EXEC: self._counted(self._exec),
            protocol.SSH: self._counted(self._ssh),
            **({protocol.JUPYTER: self._counted(self._jupyter)} if self._jupyter_port else {}),
        }

    def _counted(self, target: Target) -> Target:
        """The same target, for as long as there are files to spare."""

        def serve(stream: socket.socket, header: Header) -> None:
            if not self._room.enter():
                self._warn(self._room.warning("on the node"))
                return
            try:
                target(stream, header)
            finally:
                self._room.leave()

        return serve

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.append(text)
            log(text)

    def _control(self, stream: socket.socket, header: Header) -> None:
        unasked = told = 0
        news: object = None
        while True:
            stream.settimeout(protocol.BEAT_SECONDS * 1.5 if unasked < _UNASKED_BEATS else None)
            try:
                if protocol.read_line(stream) != protocol.PING:
                    return
                self.last_heartbeat_at, unasked = time.monotonic(), 0
            except socket.timeout:
                unasked += 1
                if header.get("quiet") and time.monotonic() - self._received_at > _UPLOAD_SECONDS:
                    continue
            stream.sendall(protocol.PONG)
            for text in self._warnings[told:]:
                stream.sendall(protocol.WARNING + text.encode() + b"\n")
                told += 1
            if header.get("news") and news != self.news():
                news = self.news()
                stream.sendall(protocol.NEWS)

    def _jupyter(self, stream: socket.socket, _: Header) -> None:
        """Relays to Jupyter, and notes a file that the user saved as a sign of use."""
        saving = False

        def notice(chunk: bytes) -> None:
            nonlocal saving
            self._note_input(chunk)
            saving = saving or bool(_SAVE.match(chunk) and not _AUTOMATIC.search(chunk))

        def notice_reply(chunk: bytes) -> None:
            """Counts only a save that worked: a page with nobody at it retries one that fails."""
            nonlocal saving
            if saving and chunk.startswith(b"HTTP/1.1 2"):
                self._note_use()
            saving = False

        assert self._jupyter_port
        with loopback.connect(self._jupyter_port) as jupyter:
            relay(stream, jupyter, notice, notice_reply)

    def _port(self, stream: socket.socket, header: Header) -> None:
        """Relays to another port of the node's loopback, or says why not."""
        port = header.get("port")
        if type(port) is not int or not 0 < port < 65536:
            stream.sendall(b"that is not the number of a port\n")
            return
        for host in (ports.LOOPBACK, "::1"):
            try:
                service = loopback.connect(port, host)
            except loopback.NotOurs:
                stream.sendall(b"another user's program is listening there\n")
                return
            except OSError:
                continue
            with service:
                stream.sendall(protocol.OPEN)
                relay(stream, service, self._note_input)
            return
        stream.sendall(b"nothing is listening there on the loopback address\n")

    def _exec(self, stream: socket.socket, _: Header) -> None:
        def notice(chunk: bytes) -> None:
            self._note_input(chunk)
            self._note_use()

        with self._shells.open() as shell:
            relay(stream, shell, notice)

    def _ssh(self, stream: socket.socket, header: Header) -> None:
        self._ssh_host.serve(stream, header, self._note_input, self._note_use)

    def _note_input(self, _: bytes) -> None:
        self._received_at = time.monotonic()

    def _note_use(self) -> None:
        self.used_at = time.monotonic()
