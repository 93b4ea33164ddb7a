"""Gives ssh its stream to a job's sshd, as the standard input and output of a ProxyCommand."""

import contextlib
import os
import socket
import stat
import sys

from ..threads import in_background

_CHUNK = 256 * 1024


def give_to_ssh(stream: socket.socket) -> None:
    """Hands ssh the socket itself under ProxyUseFdpass, and otherwise copies the bytes."""
    if (
        sys.platform != "win32"
        and stat.S_ISSOCK(os.fstat(1).st_mode)
        and os.path.sameopenfile(0, 1)
    ):
        with socket.socket(fileno=os.dup(1)) as ssh:
            socket.send_fds(ssh, [b"\0"], [stream.fileno()])
        return
    in_background(_send_input, stream)  # a thread each way, as Windows cannot select on a pipe
    with contextlib.suppress(OSError), open(1, "wb", closefd=False) as output:
        while chunk := stream.recv(_CHUNK):
            output.write(chunk)
            output.flush()


def _send_input(stream: socket.socket) -> None:
    with contextlib.suppress(OSError), open(0, "rb", buffering=0, closefd=False) as source:
        while chunk := source.read(_CHUNK):
            stream.sendall(chunk)
        stream.shutdown(socket.SHUT_WR)
