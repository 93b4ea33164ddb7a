"""The extension that jupyter-server loads. It adds the routes, and records cells' output.

It touches no driver until someone asks for the status.
"""

import os
from typing import Any, Dict, Optional

from jupyter_server.extension.application import ExtensionApp
from jupyter_server.services.kernels.connection.channels import ZMQChannelsWebsocketConnection

from ..job.allocation import Allocation
from . import handlers
from .cell_notices import CellNotices
from .documents import guard_documents
from .kernels import KernelLookup
from .monitor import StatusMonitor
from .out_of_memory import MemoryWatch
from .page_load import speed_up_page
from .recording import handlers as cells
from .recording.connection import with_recording
from .recording.other_sessions import OtherSessions
from .recording.recorder import Recorder
from .variables import carry_variables

_CONNECTION_SETTING = "kernel_websocket_connection_class"


class GpuExtension(ExtensionApp):
    name = "jupyterlab_gpu"
    _recorder: Optional[Recorder] = None

    def initialize_handlers(self) -> None:
        assert self.serverapp is not None
        allocation = self._allocation = Allocation(os.environ, os.getpid())
        self._memory = MemoryWatch(self.serverapp, allocation.supervised, self.log)
        kernels = KernelLookup(self.serverapp)
        self._monitor = StatusMonitor(allocation, kernels, self._memory, self.log)
        self._add_routes(handlers.ROUTES, monitor=self._monitor, allocation=allocation)
        guard_documents(self.serverapp, self._monitor, allocation)
        if allocation.in_session:
            speed_up_page(self.serverapp)
            page_config = self.serverapp.web_app.settings.setdefault("page_config_data", {})
            page_config["gpunbSession"] = allocation.session.session_id
        if allocation.folder_for_cells:
            self._record_cells(allocation.folder_for_cells, self.serverapp.web_app.settings)
        if allocation.in_session:
            routes, arguments = carry_variables(self.serverapp, allocation, self._memory.notices)
            self._add_routes(routes, **arguments)

    async def stop_extension(self) -> None:
        assert self.serverapp is not None
        self._allocation.mark_server_stopping(self.serverapp.port)
        self._monitor.close()
        self._memory.close()
        if self._recorder:
            await self._recorder.close()

    def _record_cells(self, folder: str, settings: Dict[str, Any]) -> None:
        """Adds the recorder and its routes, if the server has the usual kernel connection."""
        connection = settings.get(_CONNECTION_SETTING)
        # Any other belongs to a gateway, or to an extension that keeps the outputs itself.
        if not (connection and issubclass(connection, ZMQChannelsWebsocketConnection)):
            self.log.info("Cells' output is not recorded: kernels are reached by %s.", connection)
            return
        self._recorder = Recorder(self.serverapp, folder, self.log)
        notices = self._memory.notices = CellNotices(self.serverapp, self._recorder)
        recording = with_recording(connection, self._recorder)
        settings[_CONNECTION_SETTING] = notices.wrap_connection(
            recording, self._memory.follow_kernels
        )
        settings.setdefault("page_config_data", {})["gpunbRecordsCells"] = True
        other_sessions = OtherSessions(folder)
        self._add_routes(cells.ROUTES, recorder=self._recorder, other_sessions=other_sessions)

    def _add_routes(self, routes: Dict[str, Any], **arguments: object) -> None:
        self.handlers += [
            (f"/jupyterlab-gpu/v1/{path}", h, arguments) for path, h in routes.items()
        ]
