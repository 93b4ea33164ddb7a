"""What the client and the gateway say to each other.

A stream is mutual TLS with the session's one certificate, then a header line that names a target:

- `jupyter`: the rest of the stream belongs to the Jupyter server.
- `control`: the gateway answers each `PING` with `PONG` for as long as the session lives.
"""

import json
import socket
import ssl
from typing import Optional

VERSION = 1
JUPYTER = "jupyter"
CONTROL = "control"
PING = b"ping\n"
PONG = b"pong\n"

_LONGEST_LINE = 1024


def tls_context(key_file: str, server_side: bool) -> ssl.SSLContext:
    """A context that presents the certificate in `key_file` and trusts no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server_side else ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    # The relay half-closes beneath TLS. OpenSSL 3 would then end the other direction too.
    context.options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
    context.load_cert_chain(key_file)
    context.load_verify_locations(key_file)
    return context


def header(target: str) -> bytes:
    return json.dumps({"version": VERSION, "target": target}).encode() + b"\n"


def read_target(stream: socket.socket) -> Optional[str]:
    """The target that the stream's header names, or None if this version cannot read it."""
    try:
        fields = json.loads(read_line(stream).decode())
        return str(fields["target"]) if fields["version"] == VERSION else None
    except (ValueError, KeyError, TypeError):
        return None


def read_line(stream: socket.socket) -> bytes:
    """Read no further than the line's end: what follows it is someone else's."""
    line = b""
    while not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
        byte = stream.recv(1)
        if not byte:
            break
        line += byte
    return line
