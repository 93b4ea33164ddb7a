"""Commands and streams as channels of one transport."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

import paramiko

from ....wire.relay import CHUNK, send_promptly
from ...cancellation import NEVER, Cancellation
from ...threads import in_background
from ..connection import (
    BASH,
    LOGIN_SECONDS,
    TURN_SECONDS,
    Connection,
    Lost,
    Output,
    Unreachable,
    no_room,
)
from ..destination import Destination
from .authentication import Authentication, Keys
from .login import ERRORS, WINDOW, as_failure, exchange_keys, keep_alive, open_stream, transport_on
from .refusals import Denied
from .transport import Transport

_PROHIBITED = 1  # RFC 4254, section 5.1
_HOP_SECONDS = 5
_ROOM_PAUSE = 0.1


class Paramiko(Connection):
    def __init__(self, transports: list[Transport], to: Destination, keys: Keys) -> None:
        """`transports` are those of the jump hosts, and then ours."""
        self.host = to.name
        self.keys = keys
        #: Done once the connection has closed, for whatever reason.
        self.ended = transports[-1].ended
        self._transports = transports
        self._transport = transports[-1]
        self._to = to
        self._is_crowded = False

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        with self.started(script, timeout) as command:
            return self._await(command, timeout, cancellation)

    @contextlib.contextmanager
    def started(self, script: bytes, seconds: float) -> Iterator[Future[Output]]:
        """Runs a script until the end of the block. It waits up to `seconds` for its turn."""
        over = threading.Event()
        opening = in_background(self._open_session, over, seconds, expect=(Unreachable, *ERRORS))

        def execute() -> Output:
            try:
                return self._execute(opening.result(), script)
            except ERRORS as error:
                raise Lost(self.host) from error

        try:
            yield in_background(execute, expect=(Unreachable,))
        finally:
            over.set()
            opening.add_done_callback(_close_channel)

    def shell(self) -> socket.socket:
        ours, theirs = socket.socketpair()
        self.carry_shell(ours)
        return theirs

    def carry_shell(self, ours: socket.socket) -> None:
        """As `carry`, to and from bash."""
        send_promptly(ours)
        in_background(self._carry, ours, self._open_shell, expect=(Unreachable, *ERRORS))

    def dial(self, host: str, port: int) -> socket.socket:
        """Returns a real socket, which TLS needs."""
        ours, theirs = socket.socketpair()
        self.carry(ours, host, port)
        return theirs

    def carry(self, ours: socket.socket, host: str, port: int) -> None:
        """Has threads carry a socket's bytes to and from that port, and then close it."""
        send_promptly(ours)  # on Windows, it is TCP
        open_channel = partial(open_stream, self._transport, host, port, seconds=3600)
        in_background(self._carry, ours, open_channel, expect=ERRORS)

    def probe(self) -> contextlib.nullcontext[Future[bool]]:
        return contextlib.nullcontext(in_background(self._knock))

    def hop(self, node: str) -> Connection:
        return self.hop_as(self._to.for_node(node))

    def hop_as(self, to: Destination) -> "Paramiko":
        """As `hop`, with the settings of the command that asks, which may not have logged in."""
        node = to.name
        with contextlib.ExitStack() as on_failure:
            try:
                wire = open_stream(self._transport, node, 22, _HOP_SECONDS)
                transport = transport_on(wire)
                on_failure.callback(transport.close)
                exchange_keys(transport, to)
                Authentication(transport, to, None).complete(self.keys)
                keep_alive(transport)
            except (Denied, *ERRORS) as error:
                raise as_failure(node, to, error) from error
            on_failure.pop_all()
        hop = Paramiko([transport], to, self.keys)
        # Until it has run a command, sshd delays small packets. The node may not let us run one.
        in_background(hop.run, b"", LOGIN_SECONDS, expect=(Unreachable,))
        return hop

    def forwarding_refusal(self) -> str | None:
        # paramiko keeps one error for all threads, so another's refusal can displace ours.
        for _ in range(3):
            try:
                open_stream(self._transport, "127.0.0.1", 1).close()
                return None
            except paramiko.ChannelException as refusal:
                is_banned = refusal.code == _PROHIBITED
                return "open failed: administratively prohibited" if is_banned else None
            except ERRORS as error:
                if "Unable to open" not in str(error):
                    break
        raise Lost(self.host)

    def is_crowded(self) -> bool:
        return self._is_crowded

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

    def _open_session(self, over: threading.Event, seconds: float) -> paramiko.Channel:
        """Waits for room. Under MaxSessions 1, the commands that share a login take turns."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return self._transport.open_session()
            except paramiko.SSHException as refusal:
                if not self._transport.is_active() or over.wait(_ROOM_PAUSE):
                    raise
                self._is_crowded = True
                if time.monotonic() + 2 * _ROOM_PAUSE > deadline:
                    raise no_room(self.host, str(refusal)) from refusal

    def _execute(self, channel: paramiko.Channel, script: bytes) -> Output:
        channel.exec_command(" ".join(BASH))
        in_background(_copy, iter([script]).__next__, channel.sendall, channel.shutdown_write)
        stderr = in_background(channel.makefile_stderr("rb").read, expect=ERRORS)
        stdout = channel.makefile("rb").read()
        status = channel.recv_exit_status()
        if status == -1 and not self._transport.is_active():
            raise EOFError
        return Output.decoded(status, stdout, stderr.result())

    def _open_shell(self) -> paramiko.Channel:
        channel = self._open_session(threading.Event(), TURN_SECONDS)
        channel.exec_command(" ".join(BASH))
        in_background(channel.makefile_stderr("rb").read, expect=ERRORS)
        return channel

    def _carry(self, ours: socket.socket, open_channel: Callable[[], paramiko.Channel]) -> None:
        with ours, open_channel() as channel:
            up = in_background(
                _copy, lambda: ours.recv(CHUNK), channel.sendall, channel.shutdown_write
            )
            # All that there is: paramiko moves the rest of its buffer up after each read.
            _copy(lambda: channel.recv(WINDOW), ours.sendall, lambda: ours.shutdown(socket.SHUT_WR))
            if not (channel.eof_received and self._transport.is_active()):
                ours.shutdown(socket.SHUT_RDWR)
            up.result()


def _close_channel(opening: Future[paramiko.Channel]) -> None:
    if not opening.exception():
        in_background(opening.result().close, expect=ERRORS)  # it can wait on a dead link


def _copy(
    read: Callable[[], bytes], write: Callable[[bytes], None], end: Callable[[], None]
) -> None:
    with contextlib.suppress(StopIteration, *ERRORS):
        while data := read():
            write(data)
    with contextlib.suppress(*ERRORS):
        end()
