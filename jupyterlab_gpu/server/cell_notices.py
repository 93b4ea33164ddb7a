"""Writes under a cell what its kernel cannot say, as if the kernel had sent it.

So any client shows it, and a page that was away gets it from the record of cells.
"""

from typing import Any, Callable, List, Set, Type
from weakref import WeakKeyDictionary, WeakSet

from ..cells import run as runs
from .recording import dates
from .recording.recorder import Recorder


class CellNotices:
    def __init__(self, server: Any, recorder: Recorder) -> None:
        self._server = server
        self._recorder = recorder
        self._connections: "WeakSet[Any]" = WeakSet()
        self._warnings: "WeakKeyDictionary[runs.Run, Set[str]]" = WeakKeyDictionary()

    def wrap_connection(
        self, connection_class: Type[Any], on_connect: Callable[[], None]
    ) -> Type[Any]:
        """A subclass of the server's kernel connection, whose clients get the notices."""
        connections = self._connections

        class NotifiedConnection(connection_class):  # type: ignore[misc]
            async def prepare(self) -> None:
                await super().prepare()
                on_connect()

            def connect(self) -> Any:
                connections.add(self)
                return super().connect()

            def disconnect(self) -> Any:
                connections.discard(self)
                return super().disconnect()

        return NotifiedConnection

    def fail_running_cell(self, kernel_id: str, name: str, text: str) -> None:
        """Shows an error under the kernel's first unfinished cell.

        That may still count as queued, as a kernel can die before it says that one began.
        """
        ours = (run for run in self._current_runs() if run.facts["kernel"] == kernel_id)
        run = next((run for run in ours if not run.ended), None)
        if run:
            run.update_facts(state=runs.RUNNING)
            error = {"ename": name, "evalue": text, "traceback": [f"{name}: {text}"]}
            self._send(run, "error", error)

    def warn_cells(self, since: float, text: str) -> None:
        """Warns the cells that were running then, or still are. None gets the same text twice."""
        at = since * 1e6
        for run in self._current_runs():
            state = run.facts["state"]
            ran = state == runs.RUNNING or (state == runs.DONE and run.changed >= at)
            if ran and text not in self._warnings.setdefault(run, set()):
                self._warnings[run].add(text)
                self._send(run, runs.STREAM, {"name": "stderr", "text": f"\n{text}\n"})

    def _current_runs(self) -> List[runs.Run]:
        self._recorder.catch_up()
        kernels = self._server.kernel_manager
        return [
            run for run in self._recorder.journal.runs.values() if run.facts["kernel"] in kernels
        ]

    def _send(self, run: runs.Run, kind: str, content: runs.Content) -> None:
        kernel_id, at = run.facts["kernel"], dates.now()
        run.add(kind, at, content)
        session = self._server.kernel_manager.get_kernel(kernel_id).session
        parent = {"msg_id": run.id, "msg_type": "execute_request", "session": run.facts["client"]}
        message = session.msg(kind, content, parent)
        # A page tells what it has already shown by this date.
        message["header"]["date"] = dates.for_header(at)
        # At any other session, JupyterLab drops the messages that it has not yet handled.
        message["header"]["session"] = self._recorder.subscribe(kernel_id).kernel_session
        for connection in list(self._connections):
            if connection.kernel_id == kernel_id and "iopub" in connection.channels:
                connection.handle_outgoing_message("iopub", session.serialize(message))
