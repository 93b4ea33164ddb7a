"""Keeps Jupyter and the user's own pages under different host names, in a browser.

Cookies ignore ports, so a page at 127.0.0.1:6006 would be sent those of Jupyter at 127.0.0.1:7777.
So a browser that asks for either under the other's name is redirected. That also stops a page from
sending the browser to itself under Jupyter's name. Names under .localhost would need no such care
for Jupyter, but Safari leaves them to the system's resolver, which may not know them.
"""

import re
import socket
from collections.abc import Callable

from ...wire import ports
from .waiting_page import asks_for_a_page

JUPYTER_HOST, PAGES_HOST = ports.LOOPBACK, "localhost"

_REQUEST_LINE = re.compile(rb"[A-Z]+ (/\S*) HTTP/1\.1\r\n")
_START_OF_ONE = re.compile(rb"[A-Z]+ /[^\n]*")
_LONGEST_HEAD = 256 * 1024
_TOO_LONG = b"HTTP/1.1 431 Request Header Fields Too Large\r\nConnection: close\r\n\r\n"
_REDIRECT = (
    b"HTTP/1.1 307 Temporary Redirect\r\nLocation: http://%s%s%s\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)

#: Given a request's head, the reply that it gets from us, or None to let it through.
Rule = Callable[[bytes], bytes | None]


def page_address(local_port: int) -> str:
    return f"http://{PAGES_HOST}:{local_port}/"


def keep_jupyter_off_pages_host(head: bytes) -> bytes | None:
    """Redirects a visit to Jupyter's name. Clients of its API may use either name."""
    # Behind the user's own proxy, the name that we see is not the one that the browser used.
    if asks_for_a_page(head) and not _has(head, rb"x-forwarded-host:"):
        return _redirect(head, PAGES_HOST, JUPYTER_HOST)
    return None


def keep_page_off_jupyters_host(head: bytes) -> bytes | None:
    """Redirects a browser to the pages' name, but not its websockets, which cannot follow."""
    is_browser = _has(head, rb"sec-fetch-site:|user-agent: Mozilla/")
    has_our_cookie = _has(head, rb"cookie:.*\bgpunb-")
    if has_our_cookie or (is_browser and not _has(head, rb"upgrade: websocket")):
        return _redirect(head, JUPYTER_HOST, PAGES_HOST)
    return None


def _redirect(head: bytes, wrong: str, right: str) -> bytes | None:
    request = _REQUEST_LINE.match(head)
    host = re.search(rb"(?i)\r\nhost: %s(:\d+|)\r\n" % re.escape(wrong).encode(), head)
    return _REDIRECT % (right.encode(), host[1], request[1]) if request and host else None


def _has(head: bytes, header: bytes) -> bool:
    return bool(re.search(rb"(?i)\r\n(?:%s)" % header, head))


class CheckedSocket(socket.socket):
    """A connection whose first request must pass a rule before a relay can read it.

    The first is enough, as a browser keeps a connection for one host name. It may open one long
    before it sends anything, and other protocols wait for their server, so nothing waits for it.
    """

    def __init__(self, connection: socket.socket, rule: Rule) -> None:
        """Takes the connection over."""
        super().__init__(fileno=connection.detach())
        self._rule = rule
        self._held: bytes | None = b""  # None once it has passed

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        data = super().recv(size, flags)
        if self._held is None or flags:
            return data
        self._held += data
        head, blank_line, _ = self._held.partition(b"\r\n\r\n")
        if blank_line:
            reply = self._rule(head + blank_line)
        elif not (data and (_REQUEST_LINE.match(head) or _START_OF_ONE.fullmatch(head))):
            reply = None
        elif len(head) > _LONGEST_HEAD:
            reply = _TOO_LONG
        else:
            raise BlockingIOError
        if reply:
            self.sendall(reply)
            self.shutdown(socket.SHUT_WR)
            return b""
        held, self._held = self._held, None
        return held
