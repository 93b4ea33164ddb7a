"""Connects to a port on the node's loopback, but only if it is the user's own program that answers.

Anyone on the node can take a port that is free, as Jupyter's is from the moment it begins to exit.
They would get the user's token, cookies and saved files, and could send a page to their browser. So
the owner is checked once the connection is made, when it can no longer change, and before any byte.
"""

import os
import socket
import time
from typing import Optional

from ..wire import ports
from ..wire.relay import send_promptly

_ACCEPT_SECONDS = 5


class NotOurs(ConnectionError):
    """Another user's program listens on the port."""


def connect(
    port: int, host: str = ports.LOOPBACK, seconds: Optional[float] = None
) -> socket.socket:
    stream = socket.create_connection((host, port), seconds)
    try:
        if not _leads_to_us(stream, port):
            raise NotOurs(f"another user listens on port {port}")
    except BaseException:
        stream.close()
        raise
    send_promptly(stream)
    return stream


def _leads_to_us(stream: socket.socket, port: int) -> bool:
    us = {os.getuid()}
    if stream.family == socket.AF_INET and ports.owner_at_loopback(port) in us:
        return True
    listeners = ports.owners(port)
    if listeners == us or not ports.shows_owners():
        return True
    if listeners and not us & listeners:
        return False
    # The listener has closed since, or users share the port's number on different addresses.
    deadline = time.monotonic() + _ACCEPT_SECONDS
    while time.monotonic() < deadline:
        ends = ports.far_ends(port, stream.getsockname()[1])
        if None not in ends:
            return ends == us
        time.sleep(0.01)
    return False
