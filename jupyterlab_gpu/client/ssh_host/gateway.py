"""Asks a job's gateway for its ssh host, through the process that is attached to it."""

import json
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..control.attachments import Attachment, NotNow
from ..errors import Failure


class Opened(NamedTuple):
    stream: socket.socket
    user: str
    folder: str  # the session's


@contextmanager
def open_ssh(
    attachment: Attachment, host_key: str, user_key: str, connect: bool
) -> Iterator[Opened]:
    """Gives the job the keys. With `connect`, the stream then leads to an sshd in it.

    wire/protocol.py describes the request.
    """
    details = {"host_key": host_key, "user_key": user_key, "connect": connect}
    with attachment.open("stream", target="ssh", details=details) as (channel, _):
        line = b""
        try:
            while not line.endswith(b"\n"):  # and no further, as the rest is for ssh
                line += channel.read(1)
        except OSError as error:
            raise NotNow(
                f"The job of {attachment.session} did not answer.",
                advice="Try again. 'gpunb list' shows whether it has ended.",
            ) from error
        answer = json.loads(line)
        if "what" in answer:
            raise Failure(answer["what"], evidence=answer["evidence"], advice=answer["advice"])
        yield Opened(channel.socket, answer["user"], answer["folder"])
