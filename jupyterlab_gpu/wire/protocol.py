"""What the client and the gateway say to each other.

A stream is mutual TLS with the session's one certificate, then a header line that names a target:

- `jupyter`: the rest of the stream belongs to the Jupyter server.
- `control`: the gateway answers each `PING` with `PONG` for as long as the session lives. It may
  send more of them, so that an upload which holds the pings up does not look like silence. With
  `quiet` in the header it does so only while it is receiving one, as whatever it sends into an
  outage delays the connection's return.
  After the first, it may also send a line for the user, which begins with `WARNING`. With
  `news` in the header, it sends `NEWS` whenever a next job is queued, starts or ends.
- `port`, with a `port`: the gateway says `OPEN`, and the rest belongs to that port on the node's
  loopback. Any other line says why not.
- `exec`: frames, each a kind, a length and that many bytes. The client sends `START`, then `INPUT`
  (empty at its end) and `RESIZE`. The gateway sends `OUTPUT` and `ERRORS`, and last `EXIT`. It
  answers each `INPUT` with `TAKEN` once the command has it, and the client sends only so far ahead:
  a stream that unread input had blocked could not tell of the client's going.
- `ssh`, with a private `host_key` and a public `user_key`: the gateway answers with a line of JSON.
  That has the `user` and the session's `folder`, or else says why not in `what`, `evidence` and
  `advice`. With `connect` in the header, the rest of the stream belongs to an sshd with those keys.
  A job that is ending gives no answer, and the client may then try the session's next job.

A session's ready.json lists its `targets`. One that lists none has the first two.
"""

import json
import socket
import ssl
import struct
from typing import IO, Any, Dict, Iterator, Tuple

VERSION = 1
JUPYTER, CONTROL, PORT, EXEC, SSH = "jupyter", "control", "port", "exec", "ssh"
PING, PONG, OPEN = b"ping\n", b"pong\n", b"open\n"
WARNING, NEWS = b"warning ", b"news\n"
BEAT_SECONDS = 2

START, INPUT, RESIZE = b"s", b"i", b"r"
OUTPUT, ERRORS, TAKEN, EXIT = b"o", b"e", b"t", b"x"

Header = Dict[str, Any]

_LONGEST_LINE = 1024
_LONGEST_FRAME = 16 * 2**20
_FRAME_HEAD = struct.Struct("!cI")


def tls_context(key_file: str, server_side: bool) -> ssl.SSLContext:
    """A context that presents the certificate in `key_file` and trusts no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if server_side else ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    # The relay half-closes beneath TLS. OpenSSL 3 would then end the other direction too.
    context.options |= getattr(ssl, "OP_IGNORE_UNEXPECTED_EOF", 0)
    if server_side and hasattr(context, "num_tickets"):  # since Python 3.8
        context.num_tickets = 0  # no stream resumes another, so they would only add bytes to each
    context.load_cert_chain(key_file)
    context.load_verify_locations(key_file)
    return context


def header(target: str, **details: object) -> bytes:
    return json.dumps(dict(details, version=VERSION, target=target)).encode() + b"\n"


def read_header(stream: socket.socket) -> Header:
    """Reads a stream's first line. Empty if this version cannot understand it."""
    try:
        fields = json.loads(read_line(stream).decode())
        return dict(fields, target=str(fields["target"])) if fields["version"] == VERSION else {}
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}


def read_line(stream: socket.socket) -> bytes:
    """Reads a line and no further, because what follows it is someone else's."""
    line = b""
    while not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
        byte = stream.recv(1)
        if not byte:
            break
        line += byte
    return line


def frame(kind: bytes, data: bytes) -> bytes:
    return _FRAME_HEAD.pack(kind, len(data)) + data


def refusal(why: object) -> bytes:
    """The frames that end an `exec` stream whose command could not be started."""
    words = f"gpunb: the job could not start the command: {why}\r\n"
    return frame(ERRORS, words.encode(errors="replace")) + frame(EXIT, b"126")


def read_frames(stream: IO[bytes]) -> Iterator[Tuple[bytes, bytes]]:
    """Each whole frame, until the stream ends or stops making sense."""
    while True:
        head = stream.read(_FRAME_HEAD.size)
        if len(head) < _FRAME_HEAD.size:
            return
        kind, length = _FRAME_HEAD.unpack(head)
        data = stream.read(length) if length <= _LONGEST_FRAME else b""
        if len(data) < length:
            return
        yield kind, data
