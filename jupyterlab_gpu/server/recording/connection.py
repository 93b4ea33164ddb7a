"""Shows the recorder each request to run a cell, on its way from a client to the kernel.

Only the request says which cell it is for. The kernel's output does not.
"""

import contextlib
import json
from typing import Any, Dict, Optional, Type

from jupyter_server.services.kernels.connection.base import deserialize_msg_from_ws_v1

from .recorder import Recorder

_BINARY_PROTOCOL = "v1.kernel.websocket.jupyter.org"
_PARTS = ("header", "parent_header", "metadata", "content")


def with_recording(connection_class: Type[Any], recorder: Recorder) -> Type[Any]:
    """A subclass of the server's kernel_websocket_connection_class that also tells `recorder`."""

    class RecordingConnection(connection_class):  # type: ignore[misc]
        async def prepare(self) -> None:
            await super().prepare()
            recorder.subscribe(self.kernel_id)

        def handle_incoming_message(self, incoming_msg: Any) -> None:
            # Whatever a client sends, Jupyter gets it as it would without us.
            try:
                request = _parse_execute_request(incoming_msg, self.subprotocol)
                if request:
                    recorder.record_request(self.kernel_id, request)
            except Exception:
                self.log.exception("A cell could not be recorded. It runs all the same.")
            super().handle_incoming_message(incoming_msg)

    return RecordingConnection


def _parse_execute_request(sent: Any, protocol: Optional[str]) -> Optional[Dict[str, Any]]:
    """The websocket message as a dict if it is an execute_request, or else None."""
    with contextlib.suppress(ValueError, LookupError, TypeError):  # a client may send anything
        if protocol == _BINARY_PROTOCOL:
            _, parts = deserialize_msg_from_ws_v1(sent)
            if json.loads(parts[0])["msg_type"] != "execute_request":
                return None
            return dict(zip(_PARTS, map(json.loads, parts)))
        if isinstance(sent, bytes):  # a message with buffers, which a request does not have
            return None
        message = dict(json.loads(sent))
        return message if message["header"]["msg_type"] == "execute_request" else None
    return None
