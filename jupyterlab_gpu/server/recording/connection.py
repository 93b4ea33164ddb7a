"""Sees each request to run a cell on its way to the kernel, as only the request names the cell."""

import contextlib
import json
from typing import Any, Dict, Optional, Type

from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1

from .recorder import Recorder

_BINARY_PROTOCOL = "v1.kernel.websocket.jupyter.org"
_PARTS = ("header", "parent_header", "metadata", "content")


def recording(connection_class: Type[Any], recorder: Recorder) -> Type[Any]:
    """The server's kernel_websocket_connection_class, extended."""

    class RecordingConnection(connection_class):  # type: ignore[misc]
        async def prepare(self) -> None:
            await super().prepare()
            recorder.watch(self.kernel_id)

        def handle_incoming_message(self, incoming_msg: Any) -> None:
            # Whatever a client sends, Jupyter gets it as it would without us.
            with contextlib.suppress(Exception):
                request = _execute_request(incoming_msg, self.subprotocol)
                if request:
                    recorder.note_request(self.kernel_id, request)
            super().handle_incoming_message(incoming_msg)

    return RecordingConnection


def _execute_request(sent: Any, protocol: Optional[str]) -> Optional[Dict[str, Any]]:
    if protocol == _BINARY_PROTOCOL:
        _, parts = deserialize_msg_from_ws_v1(sent)
        if json.loads(parts[0])["msg_type"] != "execute_request":
            return None
        return dict(zip(_PARTS, map(json.loads, parts)))
    if isinstance(sent, bytes):  # a message with buffers, which a request does not have
        return None
    message = dict(json.loads(sent))
    return message if message["header"]["msg_type"] == "execute_request" else None
