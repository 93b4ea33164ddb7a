"""One route to the gateway, its streams, and the heartbeat that says whether it still works."""

import contextlib
import os
import socket
import ssl
import tempfile
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from ...wire import protocol
from ...wire.relay import relay, send_promptly
from ..cancellation import Alarm, Cancellation
from ..errors import Failure
from ..threads import in_background
from .spare_streams import SpareStreams

SILENCE_SECONDS = 3 * protocol.BEAT_SECONDS
#: Pings are most of what an idle link costs. Any slower, and the gateway would send its own.
SLOWEST_PING_SECONDS = 1.45 * protocol.BEAT_SECONDS
_OPEN_SECONDS = 20
# The gateway cannot tell our unfinished handshakes from strangers', and keeps only 128.
_HANDSHAKES_AT_ONCE = 48


@dataclass(frozen=True)
class Route:
    """A way to open a socket that leads to the gateway."""

    name: str
    dial: Callable[[], socket.socket]
    close: Callable[[], None] = lambda: None
    #: Whether a socket on the way has been removed. Open streams, such as the heartbeat's, go on.
    is_gone: Callable[[], bool] = lambda: False
    #: As `Connection.retries_promptly`. The gateway is then asked to be quiet during an outage.
    retries_promptly: bool = False


class Link:
    """A route that has been proved to lead to our gateway. It is alive while that answers."""

    def __init__(self, route: Route, context: ssl.SSLContext, seconds: float) -> None:
        """Opens the heartbeat's stream. Raises OSError unless our own gateway answers in time."""
        self.route = route
        self.closed_at: float | None = None
        #: What the gateway has had to tell the user.
        self.warn: Callable[[str], None] = lambda _: None
        self.ping_seconds: float = protocol.BEAT_SECONDS
        self._has_had_news = False
        self._on_news: Callable[[], None] = lambda: None
        self._context = context
        self._streams: weakref.WeakSet[ssl.SSLSocket] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(_HANDSHAKES_AT_ONCE)
        self._alarm = Alarm()
        header = protocol.header(protocol.CONTROL, news=True, quiet=route.retries_promptly)
        self.spares = SpareStreams(lambda: self._open(_OPEN_SECONDS))
        with contextlib.ExitStack() as on_failure:
            control = on_failure.enter_context(self._open(seconds))
            control.sendall(header + protocol.PING)
            if protocol.read_line(control) != protocol.PONG:
                raise ConnectionError("the gateway did not answer")
            on_failure.pop_all()
        self._heard_at = time.monotonic()
        in_background(self._beat, control)

    @property
    def alive(self) -> bool:
        return self.closed_at is None and time.monotonic() - self._heard_at < SILENCE_SECONDS

    def wait_until_lost(self, cancellation: Cancellation) -> None:
        while self.alive:
            silent_in = self._heard_at + SILENCE_SECONDS - time.monotonic()
            cancellation.doze(self._alarm, silent_in)

    def tell_news_to(self, listener: Callable[[], None]) -> None:
        """News is that a next job has been queued, has started or has ended. None is missed."""
        self._on_news = listener
        if self._has_had_news:
            listener()

    def revives(self, seconds: float, cancellation: Cancellation) -> bool:
        """Waits for a link that has gone silent, and returns whether it is alive."""
        deadline = time.monotonic() + seconds
        while not (self.alive or self.closed_at) and time.monotonic() < deadline:
            cancellation.sleep(0.05)
        return self.alive

    def open(self, target: str, **details: object) -> ssl.SSLSocket:
        """Opens a stream to a target of the gateway. Only our gateway gets past the handshake."""
        try:
            with self._turns, contextlib.ExitStack() as on_failure:
                stream = on_failure.enter_context(self.spares.take())
                stream.sendall(protocol.header(target, **details))
                on_failure.pop_all()
                return stream
        except OSError:
            if self.alive and self.route.is_gone():
                self.close()
            raise

    def carry(self, stream: ssl.SSLSocket, local: socket.socket) -> None:
        """Copies both ways. Its bytes count as heartbeats, which a download can hold up."""
        with stream:
            relay(stream, local, self._note_life)

    def close(self) -> None:
        """Ends every stream, so that a page opens new ones. The route is left open."""
        with self._lock:
            self._note_end()
            for stream in self._streams:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(stream, socket.SHUT_RDWR)

    def _open(self, seconds: float) -> ssl.SSLSocket:
        with self.route.dial() as plain:
            plain.settimeout(seconds)
            send_promptly(plain)
            stream = self._context.wrap_socket(plain, do_handshake_on_connect=False)
        try:
            with self._lock:
                self._streams.add(stream)
                if self.closed_at:
                    raise ConnectionError("the link has closed")
            stream.do_handshake()
        except BaseException:
            stream.close()
            raise
        return stream

    def _beat(self, control: ssl.SSLSocket) -> None:
        """Pings the gateway until the stream ends. ssh itself goes on running on a dead link."""
        with control, contextlib.suppress(OSError):
            while True:
                control.settimeout(self.ping_seconds)
                try:
                    line = protocol.read_line(control)
                except TimeoutError:
                    control.sendall(protocol.PING)
                    continue
                if not line:
                    break
                self._note_life(line)
                if line == protocol.NEWS:
                    self._has_had_news = True
                    self._on_news()
                elif line.startswith(protocol.WARNING):
                    self.warn(line.removeprefix(protocol.WARNING).decode(errors="replace").strip())
        self._note_end()

    def _note_life(self, _: bytes) -> None:
        self._heard_at = time.monotonic()

    def _note_end(self) -> None:
        self.closed_at = self.closed_at or time.monotonic()
        self._alarm.ring()


def tls_context(key: str) -> ssl.SSLContext:
    """The client's TLS context. ssl loads keys only from files, so one is made for a moment."""
    with tempfile.TemporaryDirectory(prefix="gpunb-") as folder:
        path = os.path.join(folder, "key.pem")
        with open(path, "w", encoding="ascii", errors="replace") as file:
            file.write(key)
        try:
            return protocol.tls_context(path, server_side=False)
        except ssl.SSLError as error:
            raise Failure(
                "The session's key.pem is damaged, so nothing can connect to it.",
                advice="End it with 'gpunb stop', and start a new one.",
            ) from error
