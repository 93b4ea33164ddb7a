"""Reads and writes the messages on a client's websocket to a kernel, in either of its protocols."""

import contextlib
import json
import uuid
from typing import Any, Callable, Container, Dict, Optional, Sequence

from jupyter_server.services.kernels.connection.base import (
    deserialize_binary_message,
    deserialize_msg_from_ws_v1,
    serialize_binary_message,
    serialize_msg_to_ws_v1,
)
from tornado.websocket import WebSocketClosedError

from ...cells.run import Content

Message = Dict[str, Any]

_BINARY_PROTOCOL = "v1.kernel.websocket.jupyter.org"
_PARTS = ("header", "parent_header", "metadata", "content")
# A page tells how far it has heard the kernel by the latest date, which ours must not move.
_NO_DATE = "1970-01-01T00:00:00Z"


class ClientSocket:
    """Writes to one client as its kernel would, and past Jupyter's limit on the rate of output."""

    def __init__(self, connection: Any, kernel_session: Callable[[], str]) -> None:
        self.connection = connection
        self.client_id = str(connection.session.session)
        self._kernel_session = kernel_session

    def send(
        self,
        channel: str,
        kind: str,
        content: Content,
        parent: Optional[Content] = None,
        metadata: Optional[Content] = None,
        buffers: Sequence[bytes] = (),
    ) -> None:
        header = {
            "msg_id": uuid.uuid4().hex,
            "msg_type": kind,
            # At any other, JupyterLab drops the messages that it has not yet handled.
            "session": self._kernel_session(),
            "username": "",
            "date": _NO_DATE,
            "version": "5.3",
        }
        parts = (header, parent or {}, metadata or {}, content)
        if self.connection.subprotocol == _BINARY_PROTOCOL:
            packed = [json.dumps(part).encode() for part in parts]
            data: Any = serialize_msg_to_ws_v1([*packed, *buffers], channel)
        else:
            whole = dict(zip(_PARTS, parts), channel=channel, buffers=list(buffers))
            data = serialize_binary_message(whole) if buffers else json.dumps(whole)
        with contextlib.suppress(WebSocketClosedError):
            self.connection.write_message(data, binary=isinstance(data, bytes))


def parse_incoming(sent: Any, protocol: Optional[str], kinds: Container[str]) -> Optional[Message]:
    """What a client sent, as a dict, if it is a message of one of these kinds."""
    with contextlib.suppress(ValueError, LookupError, TypeError):  # a client may send anything
        if protocol == _BINARY_PROTOCOL:
            _, parts = deserialize_msg_from_ws_v1(sent)
            return parse_parts(parts) if json.loads(parts[0])["msg_type"] in kinds else None
        is_binary = isinstance(sent, bytes)
        message = dict(deserialize_binary_message(sent) if is_binary else json.loads(sent))
        return message if message["header"]["msg_type"] in kinds else None
    return None


def parse_parts(parts: Sequence[bytes]) -> Message:
    """A message from its header, parent's header, metadata, content and buffers."""
    return dict(zip(_PARTS, map(json.loads, parts)), buffers=list(parts[len(_PARTS) :]))
