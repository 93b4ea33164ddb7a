"""Asks Linux for the TCP sockets that listen, as `ss -lt` does. See sock_diag(7).

/proc/net/tcp has them too, but reading it walks the table of all connections, which takes
milliseconds however few there are.
"""

import socket
import struct
from typing import Iterator, NamedTuple, Set

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, _TCP_LISTEN = 4, 20, 0x301, 10
_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
_REQUEST = struct.Struct("=BB2xI48x")  # inet_diag_req_v2: family, protocol, states
_REPLY = struct.Struct("=4x2s2x16s40xII")  # inet_diag_msg: port, address, uid, inode


class Listening(NamedTuple):
    address: str
    port: int
    inode: int


def listening_sockets(uid: int) -> Set[Listening]:
    """That user's listening sockets. It finds none on a system that will not say."""
    found = set()
    for family, size in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
        try:
            for port, packed, owner, inode in map(_REPLY.unpack_from, _replies(family)):
                # Java binds an IPv4 address as ::ffff:127.0.0.1.
                address = socket.inet_ntop(family, packed[:size]).replace("::ffff:", "")
                if owner == uid:
                    found.add(Listening(address, int.from_bytes(port, "big"), inode))
        except (OSError, AttributeError):  # not Linux
            continue
    return found


def _replies(family: int) -> Iterator[bytes]:
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << _TCP_LISTEN)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1)
        kernel.send(header + request)
        data = b""
        while True:
            data = data or kernel.recv(1 << 16)
            length, kind, _ = _HEADER.unpack_from(data)
            if kind != _SOCK_DIAG_BY_FAMILY:  # the end, or an error
                return
            yield data[_HEADER.size : length]
            data = data[(length + 3) & ~3 :]
