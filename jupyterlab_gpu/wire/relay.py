"""Copies bytes both ways between two sockets, either of which may speak TLS."""

import contextlib
import selectors
import socket
import ssl
import sys
from typing import Callable, Dict, Generator, Iterator, List, Optional, Tuple, TypeVar

CHUNK = 64 * 1024
_BATCH, _TLS_RECORD = 512 * 1024, 16 * 1024

T = TypeVar("T")
Wait = Tuple[socket.socket, int]
Notice = Callable[[bytes], None]

# select() cannot watch descriptors above 1023, and Windows has nothing else.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def relay(
    one: socket.socket,
    other: socket.socket,
    notice: Optional[Notice] = None,
    notice_reply: Optional[Notice] = None,
) -> None:
    """Returns when both directions have ended, holding at most one chunk for each meanwhile.

    `notice` is shown each chunk that comes from `one`, and `notice_reply` each from `other`.

    Both directions share the calling thread, because a TLS connection must not be read and
    written from two threads at once.
    """
    one.setblocking(False)
    other.setblocking(False)
    flows = [_flow(one, other, notice), _flow(other, one, notice_reply)]
    while flows:
        waits: List[Wait] = []
        for flow in list(flows):
            try:
                wait = next(flow)
            except StopIteration:
                flows.remove(flow)
            else:
                if wait:
                    waits.append(wait)
        if flows and len(waits) == len(flows):
            _block(waits)


def send_promptly(stream: socket.socket) -> None:
    """Turns off Nagle's algorithm, which would add a round trip to a kernel's small replies."""
    with contextlib.suppress(OSError):  # not TCP, or already reset
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _flow(
    source: socket.socket, sink: socket.socket, notice: Optional[Notice]
) -> Iterator[Optional[Wait]]:
    """Copies one way. Yields what it waits for, or None to give the other direction a turn."""
    unsent = memoryview(b"")

    def send() -> int:
        return sink.send(unsent)

    with contextlib.suppress(OSError):
        while True:
            chunk = yield from _retry(source, selectors.EVENT_READ, lambda: _receive(source))
            if not chunk:
                break
            if notice:
                notice(chunk)
            unsent = memoryview(chunk)
            while unsent:
                sent = yield from _retry(sink, selectors.EVENT_WRITE, send)
                unsent = unsent[sent:]
            yield None
    with contextlib.suppress(OSError):
        # SSLSocket.shutdown would drop TLS from the other direction too.
        socket.socket.shutdown(sink, socket.SHUT_WR)


def _receive(source: socket.socket) -> bytes:
    parts = [source.recv(_BATCH)]
    if isinstance(source, ssl.SSLSocket):
        # A read gives one record, and passing each on alone halves the speed of a download.
        with contextlib.suppress(OSError):  # the next call meets it again
            while len(parts[-1]) == _TLS_RECORD and len(parts) < _BATCH // _TLS_RECORD:
                parts.append(source.recv(_TLS_RECORD))
    elif sys.platform == "linux" and source.family != socket.AF_UNIX:
        # Jupyter holds a small message back until its last is acknowledged, which can take 40 ms.
        with contextlib.suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    return b"".join(parts)


def _retry(stream: socket.socket, event: int, call: Callable[[], T]) -> Generator[Wait, None, T]:
    while True:
        try:
            return call()
        except ssl.SSLWantReadError:
            yield stream, selectors.EVENT_READ
        except ssl.SSLWantWriteError:
            yield stream, selectors.EVENT_WRITE
        except BlockingIOError:
            yield stream, event


def _block(waits: List[Wait]) -> None:
    events: Dict[socket.socket, int] = {}
    for stream, event in waits:
        events[stream] = events.get(stream, 0) | event
    with _Selector() as selector:
        for stream, event in events.items():
            selector.register(stream, event)
        selector.select()
