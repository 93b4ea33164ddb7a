"""Free ports in strict order: 7777, 7778, ... The node and the client each search for their own."""

import contextlib
import errno
import os
import socket
from typing import Iterator, Optional

LOOPBACK = "127.0.0.1"
EVERYWHERE = ""


def free_ports(first: int, host: str = LOOPBACK) -> Iterator[int]:
    """Each free port from `first` up, reserved until the next is taken or the search is dropped.

    Jupyter binds its port seconds after we choose it. Holding the UDP port of the same number
    keeps other gpunb processes off it meanwhile, and leaves the TCP port free.
    """
    for port in range(first, 65536):
        with socket.socket(type=socket.SOCK_DGRAM) as reservation:
            try:
                reservation.bind((LOOPBACK, port))
            except OSError:
                continue
            if is_free(port, host):
                yield port


def listen(first: int, host: str = LOOPBACK) -> socket.socket:
    for port in free_ports(first, host):
        with contextlib.suppress(OSError):
            return _listen_on(host, port)
    raise OSError(errno.EADDRINUSE, f"no port is free from {first} up")


def is_free(port: int, host: str = LOOPBACK) -> bool:
    try:
        # BSD and Windows let a loopback bind shadow a wildcard one, so knock first.
        with socket.socket() as knock:
            knock.settimeout(0.1)
            if knock.connect_ex((LOOPBACK, port)) == 0:
                return False
        _listen_on(host, port).close()
    except OSError:
        return False
    return True


def owner(port: int) -> Optional[int]:
    """The uid that listens on a loopback port, or None if nobody does or the system won't say."""
    with contextlib.suppress(OSError), open("/proc/net/tcp") as table:
        for row in table:
            fields = row.split()
            if fields[1].endswith(f":{port:04X}") and fields[3] == "0A":
                address = fields[1].split(":")[0]
                if address in ("0100007F", "7F000001", "00000000"):
                    return int(fields[7])
    return None


def _listen_on(host: str, port: int) -> socket.socket:
    listener = socket.socket()
    try:
        if os.name == "posix":  # so that the last session's TIME_WAIT does not cost us the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(1024)
    except OSError:
        listener.close()
        raise
    return listener
