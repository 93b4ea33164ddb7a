"""One forward's port on this computer."""

import errno
import html
import socket
from collections.abc import Callable
from contextlib import suppress

from ...wire import ports
from ..tunnel.listener import Listener
from ..tunnel.tunnel import Tunnel
from .host_names import CheckedSocket, keep_page_off_jupyters_host
from .waiting_page import asks_for_a_page, page_that_retries

_REQUEST_SECONDS, _LONGEST_REQUEST = 1, 65536
_START_IT = "Start the program, or run its cell again. Its page then opens here."
_NOT_CONNECTED = (
    "gpunb is not connected to the job just now. This page tries again until it is.",
    "<code>gpunb list</code> shows whether the session is waiting for a job or a login.",
)


class ForwardedPort:
    def __init__(self, first_port: int) -> None:
        self._listeners = _listen_as_localhost(first_port)
        self.number = self._listeners[0].port

    def serve(self, tunnel: Tunnel, port: int, warn: Callable[[str], None]) -> None:
        """Leads to that port of the node. `warn` is told why a connection was declined."""

        def carry(connection: socket.socket) -> None:
            with CheckedSocket(connection, keep_page_off_jupyters_host) as local:
                if (why := tunnel.to_port(port, local)) is None:
                    return
                if why:
                    warn(why)
                _explain_to_a_browser(local, port, why)

        for listener in self._listeners:
            listener.serve(carry)

    def close(self) -> None:
        for listener in self._listeners:
            listener.close()


def _listen_as_localhost(first_port: int) -> list[Listener]:
    """Takes a port on both loopback addresses.

    Browsers try `localhost` at ::1 first, so whoever listened there would get its visitors.
    """
    while True:
        listener = Listener.first_free(first_port)
        try:
            return [listener, Listener(ports.listen_on(ports.LOOPBACK_6, listener.port))]
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):  # this computer has no IPv6
                return [listener]
        listener.close()
        first_port = listener.port + 1


def _explain_to_a_browser(local: socket.socket, port: int, why: str) -> None:
    local.settimeout(_REQUEST_SECONDS)
    with suppress(OSError):
        if asks_for_a_page(local.recv(_LONGEST_REQUEST)):
            words = (f"In the job, {html.escape(why)}.", _START_IT) if why else _NOT_CONNECTED
            title = f"Port {port} does not answer"
            local.sendall(page_that_retries("502 Bad Gateway", 5, title, *words))
