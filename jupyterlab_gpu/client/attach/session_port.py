"""A session's port on this computer, which leads to Jupyter or, for a page's socket, to us."""

import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing

from ..tunnel.listener import Listener
from ..tunnel.tunnel import Tunnel
from .host_names import CheckedSocket, keep_jupyter_off_pages_host
from .page_socket import session_asked_for
from .pages import RETRY_SECONDS, Pages
from .waiting_page import (
    FOR_JOB,
    FOR_LOGIN,
    FOR_NEXT_JOB,
    Waiting,
    asks_for_a_page,
    show_waiting_page,
)

# A browser opens some connections ahead of need. Those are for Jupyter, and are linked ahead too.
_FIRST_BYTES_SECONDS = 0.2


class SessionPort:
    def __init__(
        self,
        first_port: int,
        why_ended: Callable[[str], str | None],
        needs_login: Callable[[], bool] = lambda: False,
    ) -> None:
        self._listener = Listener.first_free(first_port)
        self.number = self._listener.port
        self.pages = Pages(why_ended)
        #: Until there is one, a connection for Jupyter is closed.
        self.tunnel: Tunnel | None = None
        self._needs_login = needs_login
        self._hears_pages = False
        self._has_decided = threading.Event()
        self._listener.serve(self._carry)

    def hear_pages(self) -> None:
        """Answers pages' sockets, which wait until `pages` know their session.

        Any sooner, that session's own tabs would be told that another has the port.
        """
        self._hears_pages = True
        self._has_decided.set()

    def close(self) -> None:
        self._listener.close()
        self._has_decided.set()
        self.pages.close()

    def _carry(self, browser: socket.socket) -> None:
        first_bytes = _peek(browser)
        if session_id := session_asked_for(first_bytes):
            self._has_decided.wait()
            if self._hears_pages:
                self.pages.serve(browser, session_id)
        elif asks_for_a_page(first_bytes) and (words := self._reason_to_wait()):
            show_waiting_page(browser, words)
        elif self.tunnel:
            if asks_for_a_page(first_bytes) and self.tunnel.link.alive:
                self.tunnel.link.spares.prepare()
            with CheckedSocket(browser, keep_jupyter_off_pages_host) as checked:
                self.tunnel.to_jupyter(checked)

    def _reason_to_wait(self) -> Waiting | None:
        if self._needs_login():
            return FOR_LOGIN
        if self.pages.are_waiting:
            return FOR_NEXT_JOB
        return None if self.tunnel else FOR_JOB


def _peek(browser: socket.socket) -> bytes:
    browser.settimeout(_FIRST_BYTES_SECONDS)
    try:
        return browser.recv(2048, socket.MSG_PEEK)
    except TimeoutError:
        return b""
    finally:
        browser.settimeout(None)


def tell_pages_left_open(port: int, session_id: str, reason: str) -> None:
    """Listens for a moment where an ended session was served, so that its tabs learn why."""
    with closing(SessionPort(port, {session_id: reason}.get)) as old:
        if old.number == port:
            old.hear_pages()
            time.sleep(RETRY_SECONDS)
