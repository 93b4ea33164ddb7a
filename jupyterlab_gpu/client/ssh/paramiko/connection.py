"""Commands and streams as channels of one transport."""

import contextlib
import socket
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace

import paramiko

from ....wire.relay import CHUNK, send_promptly
from ...cancellation import NEVER, Cancellation
from ...threads import in_background
from ..connection import BASH, LOGIN_SECONDS, Connection, Lost, Output, Unreachable
from ..destination import Destination
from .authentication import Authentication, Keys
from .login import ERRORS, WINDOW, as_failure, exchange_keys, keep_alive, open_stream, transport_on
from .refusals import Denied

_PROHIBITED = 1  # RFC 4254, section 5.1
_HOP_SECONDS = 5
# sshd frees a session a moment after its command has ended.
_ROOM_ATTEMPTS, _ROOM_PAUSE = 100, 0.1


class Paramiko(Connection):
    def __init__(self, transports: list[paramiko.Transport], to: Destination, keys: Keys) -> None:
        """`transports` are those of the jump hosts, and then ours."""
        self.host = to.name
        self._transports = transports
        self._transport = transports[-1]
        self._to = to
        self._keys = keys

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        opening = in_background(self._open_session, expect=ERRORS)
        try:
            command = in_background(self._execute, opening, script, expect=ERRORS)
            return self._await(command, timeout, cancellation)
        except ERRORS as error:
            raise Lost(self.host) from error
        finally:
            opening.add_done_callback(_close_channel)

    def dial(self, host: str, port: int) -> socket.socket:
        """Returns a real socket, which TLS needs. Threads carry its bytes to and from a channel."""
        ours, theirs = socket.socketpair()
        send_promptly(ours)  # on Windows, the pair is TCP
        in_background(self._carry, ours, host, port, expect=ERRORS)
        return theirs

    def probe(self) -> contextlib.nullcontext[Future[bool]]:
        return contextlib.nullcontext(in_background(self._knock))

    def hop(self, node: str) -> Connection:
        address = {"hostname": [node], "port": ["22"], "hostkeyalias": [node]}
        to = replace(self._to, name=node, options=self._to.options | address)
        with contextlib.ExitStack() as on_failure:
            try:
                wire = open_stream(self._transport, node, 22, _HOP_SECONDS)
                transport = on_failure.enter_context(transport_on(wire))
                exchange_keys(transport, to)
                Authentication(transport, to, None).complete(self._keys)
                keep_alive(transport)
            except (Denied, *ERRORS) as error:
                raise as_failure(node, to, error) from error
            on_failure.pop_all()
        hop = Paramiko([transport], to, self._keys)
        # Until it has run a command, sshd delays small packets. The node may not let us run one.
        in_background(hop.run, b"", LOGIN_SECONDS, expect=(Unreachable,))
        return hop

    def forwarding_refusal(self) -> str | None:
        try:
            open_stream(self._transport, "127.0.0.1", 1).close()
        except paramiko.ChannelException as refusal:
            if refusal.code == _PROHIBITED:
                return "open failed: administratively prohibited"
        except ERRORS as error:
            raise Lost(self.host) from error
        return None

    def close(self) -> None:
        # The outermost first: closing a channel would wait for a link that may be dead.
        for transport in self._transports:
            with contextlib.suppress(*ERRORS):
                transport.close()

    def _knock(self) -> bool:
        """Asks for a port where nothing listens. The refusal shows that the server is alive."""
        with contextlib.suppress(*ERRORS):
            open_stream(self._transport, "127.0.0.1", 1, seconds=float("inf")).close()
        return self._transport.is_active()

    def _open_session(self) -> paramiko.Channel:
        for _ in range(_ROOM_ATTEMPTS):
            try:
                return self._transport.open_session()
            except paramiko.SSHException:
                if not self._transport.is_active():
                    raise
                time.sleep(_ROOM_PAUSE)
        return self._transport.open_session()

    def _execute(self, opening: Future[paramiko.Channel], script: bytes) -> Output:
        channel = opening.result()
        channel.exec_command(" ".join(BASH))
        in_background(_copy, iter([script]).__next__, channel.sendall, channel.shutdown_write)
        stderr = in_background(channel.makefile_stderr("rb").read, expect=ERRORS)
        stdout = channel.makefile("rb").read()
        status = channel.recv_exit_status()
        if status == -1 and not self._transport.is_active():
            raise EOFError
        return Output.decoded(status, stdout, stderr.result())

    def _carry(self, ours: socket.socket, host: str, port: int) -> None:
        with ours, open_stream(self._transport, host, port, seconds=3600) as channel:
            up = in_background(
                _copy, lambda: ours.recv(CHUNK), channel.sendall, channel.shutdown_write
            )
            # All that there is: paramiko moves the rest of its buffer up after each read.
            _copy(lambda: channel.recv(WINDOW), ours.sendall, lambda: ours.shutdown(socket.SHUT_WR))
            if not (channel.eof_received and self._transport.is_active()):
                ours.shutdown(socket.SHUT_RDWR)
            up.result()


def _close_channel(opening: Future[paramiko.Channel]) -> None:
    in_background(lambda: opening.result().close(), expect=ERRORS)  # it can wait on a dead link


def _copy(
    read: Callable[[], bytes], write: Callable[[bytes], None], end: Callable[[], None]
) -> None:
    with contextlib.suppress(StopIteration, *ERRORS):
        while data := read():
            write(data)
    with contextlib.suppress(*ERRORS):
        end()
