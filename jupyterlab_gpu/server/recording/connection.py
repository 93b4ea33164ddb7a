"""Shows the recorder the messages that pass between a client and a kernel, besides its output.

Only a request says which cell it is for. The kernel's output does not.
"""

from typing import Any, List, Type

from .client_socket import parse_incoming, parse_parts
from .clients import INTERCEPTED
from .recorder import Recorder


def with_recording(connection_class: Type[Any], recorder: Recorder) -> Type[Any]:
    """A subclass of the server's kernel_websocket_connection_class that also tells `recorder`."""

    class RecordingConnection(connection_class):  # type: ignore[misc]
        _kernel_clients: Any = None  # until it has been prepared

        async def prepare(self) -> None:
            await super().prepare()
            self._kernel_clients = recorder.clients_of(self.kernel_id)

        def connect(self) -> Any:
            return self._kernel_clients.connect(self, super().connect)

        def disconnect(self) -> Any:
            if self._kernel_clients:
                self._kernel_clients.disconnect(self)
            return super().disconnect()

        def handle_incoming_message(self, incoming_msg: Any) -> None:
            # Jupyter has closed this socket for the client's next, and forgotten its protocol.
            # Read in the other one, a late message asks for gigabytes, which kills the server.
            if self.websocket_handler.ws_connection is None:
                return
            # A message that we fail on goes to Jupyter, as it would without us.
            try:
                message = parse_incoming(incoming_msg, self.subprotocol, INTERCEPTED)
                if message and self.channels:  # Jupyter drops what comes after it has closed them
                    if self._kernel_clients.intercept(self, message):
                        return
                    if message["header"]["msg_type"] == "execute_request":
                        recorder.record_request(self.kernel_id, message)
            except Exception:
                self.log.exception("A cell could not be recorded. It runs all the same.")
            super().handle_incoming_message(incoming_msg)

        def handle_outgoing_message(self, stream: Any, outgoing_msg: List[bytes]) -> None:
            if not self._is_withheld(outgoing_msg):
                super().handle_outgoing_message(stream, outgoing_msg)

        def _is_withheld(self, frames: List[bytes]) -> bool:
            try:
                parts = self.session.feed_identities(frames)[1][1:]
                header, content = parts[0], parts[3]
                # Most messages are output or a widget's update, which need not be parsed.
                if b'"comm_msg"' in header:
                    matters = b'"echo_update"' in content
                else:
                    matters = b'"comm_' in header or b'"input_request"' in header
                return matters and bool(self._kernel_clients.withhold(self, parse_parts(parts)))
            except (ValueError, LookupError, TypeError, AttributeError):  # it may send anything
                return False

    return RecordingConnection
