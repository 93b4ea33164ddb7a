"""Finds a way to the session's gateway, and opens streams along it."""

import os
import ssl
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from ...node import protocol
from ...node.relay import send_promptly
from ..errors import Failure
from ..ssh.connection import Connection

CONNECT_SECONDS = 15


@dataclass(frozen=True)
class Route:
    """`direct`: the login node connects to the gateway's port on the node."""

    connection: Connection
    host: str
    port: int
    context: ssl.SSLContext
    name: str = "direct"

    def open(self, target: str) -> ssl.SSLSocket:
        """A stream to one of the gateway's targets. Only our gateway gets past the handshake."""
        with self.connection.dial(self.host, self.port) as plain:
            plain.settimeout(CONNECT_SECONDS)
            send_promptly(plain)
            stream = self.context.wrap_socket(plain)
        try:
            stream.sendall(protocol.header(target))
        except OSError:
            stream.close()
            raise
        return stream

    def open_control(self) -> ssl.SSLSocket:
        """A control stream on which the gateway has already answered."""
        control = self.open(protocol.CONTROL)
        try:
            control.sendall(protocol.PING)
            if protocol.read_line(control) != protocol.PONG:
                raise ConnectionError("the gateway did not answer")
        except OSError:
            control.close()
            raise
        return control


def find_route(
    connection: Connection, hosts: Sequence[str], port: int, key: str
) -> tuple[Route, ssl.SSLSocket]:
    """The first of the node's names that works, and the control stream that proved it."""
    context = _tls_context(key)
    errors = []
    for host in hosts:
        route = Route(connection, host, port, context)
        try:
            return route, route.open_control()
        except OSError as error:
            errors.append(f"{host}:{port}: {error}")
    raise Failure(
        f"The login node cannot reach the session at {hosts[0]}:{port}.",
        evidence=connection.complaints() or "\n".join(errors),
        advice="Ask the site which ports on its nodes are open to the login node, and give the "
        "first with --port.",
    )


def _tls_context(key: str) -> ssl.SSLContext:
    """The ssl module loads keys only from files, so the key is in a private one for a moment."""
    with tempfile.TemporaryDirectory(prefix="gpunb-") as folder:
        path = os.path.join(folder, "key.pem")
        with open(path, "w", encoding="ascii") as file:
            file.write(key)
        return protocol.tls_context(path, server_side=False)
