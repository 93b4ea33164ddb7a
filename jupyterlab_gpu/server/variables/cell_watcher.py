"""Counts the cells that each kernel begins, and writes gpunb's notes into their output.

The first cell gets the note on which variables came back, and an interrupted one gets the reason.
It reads the messages on their way to each client, so it works for any kernel and any client.
"""

import time
from typing import Any, Dict, List, Optional
from weakref import WeakSet

from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

from ..cell_notices import CellNotices
from .restorer import Restorer

Header = Dict[str, Any]


class _Cells:
    """The cells that one kernel has begun, by their execute_input messages."""

    def __init__(self) -> None:
        self.count = 0
        #: The cell under which the note is due, or None once an earlier cell has had it.
        self.first: Optional[Dict[str, Header]] = None
        self.latest: Optional[Dict[str, Header]] = None
        self.has_note = False
        self.told: "WeakSet[Any]" = WeakSet()  # the connections that have had the note


class CellWatcher:
    def __init__(self, restorer: Restorer, notices: Optional[CellNotices]) -> None:
        self._restorer, self._notices = restorer, notices
        self._cells: Dict[str, _Cells] = {}
        self._connections: "WeakSet[Any]" = WeakSet()

    def wrap_connection(self, connection_class: Any) -> Any:
        """A subclass of the server's kernel connection, if that is the usual one."""
        if not (connection_class and issubclass(connection_class, ZMQChannelsWebsocketConnection)):
            return connection_class
        on_output = self._on_output

        class NotedConnection(connection_class):  # type: ignore[misc]
            def handle_outgoing_message(self, stream: Any, outgoing_msg: List[Any]) -> None:
                try:
                    if getattr(stream, "channel", stream) == "iopub":
                        on_output(self, outgoing_msg)
                except Exception:
                    self.log.exception("The note on variables could not be sent.")
                super().handle_outgoing_message(stream, outgoing_msg)

        return NotedConnection

    def cells_run(self, kernel_id: str) -> int:
        """A number that grows whenever a client sees this kernel begin a cell."""
        return self._cells[kernel_id].count if kernel_id in self._cells else 0

    def tell_running_cell(self, kernel_id: str, text: str) -> None:
        if self._notices:  # these also reach the record of cells
            self._notices.warn_cells(time.time(), text)
            return
        cell = self._cells.get(kernel_id, _Cells()).latest
        for connection in list(self._connections):
            if cell and connection.kernel_id == kernel_id and connection.channels:
                _write(connection, cell, "stderr", f"\n{text}\n")

    def forget(self, kernel_id: str) -> None:
        self._cells.pop(kernel_id, None)

    def _on_output(self, connection: Any, frames: List[Any]) -> None:
        """Looks at a message that is about to go to a client."""
        session, kernel_id = connection.session, connection.kernel_id
        cells = self._cells.setdefault(kernel_id, _Cells())
        _, header, parent, *_ = session.feed_identities(frames)[1]
        if b'"execute_input"' in header:
            self._connections.add(connection)
            cell = {"header": session.unpack(header), "parent": session.unpack(parent)}
            if cell != cells.latest:  # each connection has its own copy
                cells.latest, cells.count = cell, cells.count + 1
                cells.first = None if cells.has_note else cell
                cells.told = WeakSet()
        elif cells.first and connection not in cells.told:
            self._write_note(connection, cells, cells.first)

    def _write_note(self, connection: Any, cells: _Cells, cell: Dict[str, Header]) -> None:
        kernel_id = connection.kernel_id
        if self._restorer.is_loading(kernel_id):
            return
        note = self._restorer.note_for(kernel_id)
        cells.told.add(connection)
        cells.has_note = note is not None
        if note and cell["parent"].get("session") not in self._restorer.shown_to.get(kernel_id, ()):
            _write(connection, cell, "stderr" if note.warnings else "stdout", note.text)


def _write(connection: Any, cell: Dict[str, Header], stream: str, text: str) -> None:
    session = connection.kernel_manager.session
    message = session.msg("stream", {"name": stream, "text": text}, cell["parent"])
    # A page tells by their dates which messages it has had, so this one must not seem the latest.
    message["header"]["date"] = cell["header"].get("date")
    # JupyterLab takes another session for a restart, and drops the messages that it has queued.
    message["header"]["session"] = cell["header"].get("session")
    connection.handle_outgoing_message("iopub", session.serialize(message))
