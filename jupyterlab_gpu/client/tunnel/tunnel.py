"""Carries this computer's connections over whichever link is current."""

import contextlib
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator

from ...wire import open_files, protocol
from .link import Link

log = logging.getLogger(__name__)

# A new connection waits for the link: for long if that is only silent, and for as long as a login
# takes if it has closed. After that, a quick refusal tells a page more than a wait does.
_SILENT_SECONDS, _CLOSED_SECONDS = 60, 10
# A link that comes back just as it is being replaced would cut the requests that began on it. One
# that has been back for this long is being kept.
_DOUBT_SECONDS = 3
_ATTEMPTS = 4


class Tunnel:
    """Holds the current link, so that the ports which it serves outlive any one SSH connection."""

    def __init__(self, link: Link) -> None:
        #: Tells the user of a warning from either end. It may be given the same one many times.
        self.warn: Callable[[str], None] = log.debug
        self._on_news: Callable[[], None] = lambda: None
        self._room = open_files.Room(files_each=3)  # with paramiko's pair of sockets
        self._is_settled = threading.Event()
        self._is_settled.set()
        self._use(link)

    @contextlib.contextmanager
    def link_in_doubt(self) -> Iterator[None]:
        """For a block that may `switch`. New streams wait briefly to see whether it does."""
        self._is_settled.clear()
        try:
            yield
        finally:
            self._is_settled.set()

    def switch(self, link: Link) -> None:
        old = self.link
        self._use(link)
        old.close()
        if old.route is not link.route:
            old.route.close()

    def tell_news_to(self, listener: Callable[[], None]) -> None:
        self._on_news = listener
        self.link.tell_news_to(listener)

    def close(self) -> None:
        self.link.close()
        self.link.route.close()

    def to_jupyter(self, browser: socket.socket) -> None:
        """Carries a connection to Jupyter, unchanged, as Jupyter checks Host against Origin."""
        with self.stream(protocol.JUPYTER) as opened:
            if opened:
                link, stream = opened
                link.carry(stream, browser)

    def to_port(self, port: int, local: socket.socket) -> str | None:
        """Carries a connection to a port of the node, and returns None.

        If it cannot, it returns the job's reason, which is empty if the job did not answer.
        """
        with self.stream(protocol.PORT, port=port) as opened:
            if not opened:
                return ""
            link, stream = opened
            if (answer := protocol.read_line(stream)) != protocol.OPEN:
                return answer.decode(errors="replace").strip()
            link.carry(stream, local)
        return None

    @contextlib.contextmanager
    def stream(self, target: str, **details: object) -> Iterator[tuple[Link, ssl.SSLSocket] | None]:
        """A stream for the length of the block, if there are files to spare and it opens."""
        if not self._room.enter():
            self.warn(self._room.warning("on this computer"))
            yield None
            return
        with contextlib.ExitStack() as stack:
            stack.callback(self._room.leave)
            if opened := self._open(target, **details):
                stack.enter_context(opened[1])
            yield opened

    def _use(self, link: Link) -> None:
        link.warn = lambda text: self.warn(text)
        self.link = link
        link.tell_news_to(self._on_news)

    def _open(self, target: str, **details: object) -> tuple[Link, ssl.SSLSocket] | None:
        """Opens a stream, waiting for a link if need be. Nothing has been read, so it can retry."""
        deadline = time.monotonic() + _SILENT_SECONDS
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt / 5)
            while not (link := self.link).alive:
                now = time.monotonic()
                if now > deadline or now > (link.closed_at or now) + _CLOSED_SECONDS:
                    return None
                time.sleep(0.02)
            try:
                stream = link.open(target, **details)
            except OSError as error:
                log.debug("A stream to %s did not open: %s", target, error)
                continue
            self._is_settled.wait(_DOUBT_SECONDS)
            if not link.closed_at:
                return link, stream
            stream.close()
        return None
