"""The port on this computer that the browser talks to."""

import contextlib
import logging
import socket
import threading
import time

from ...node import ports, protocol
from ...node.relay import relay, send_promptly
from ..errors import Failure
from .routes import Route

log = logging.getLogger(__name__)


class Listener:
    """Carries each connection's bytes to Jupyter unchanged: it checks Host against Origin."""

    def __init__(self, first_port: int) -> None:
        try:
            self._socket = ports.listen(first_port)
        except OSError as error:
            what = f"No port on this computer is free from {first_port} up."
            raise Failure(what, advice="Start lower with --port.") from error
        self.port: int = self._socket.getsockname()[1]
        self._closed = False

    def serve(self, route: Route) -> None:
        threading.Thread(target=self._accept, args=(route,), daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes accept() on Linux
        self._socket.close()

    def _accept(self, route: Route) -> None:
        while not self._closed:
            try:
                browser, _ = self._socket.accept()
            except OSError:
                time.sleep(0.05)  # out of descriptors, perhaps: do not spin
                continue
            threading.Thread(target=self._carry, args=(browser, route), daemon=True).start()

    def _carry(self, browser: socket.socket, route: Route) -> None:
        try:
            with browser, route.open(protocol.JUPYTER) as jupyter:
                send_promptly(browser)
                relay(browser, jupyter)
        except (OSError, Failure) as error:
            log.debug("A connection to Jupyter failed: %s", error)
