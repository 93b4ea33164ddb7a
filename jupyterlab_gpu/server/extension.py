"""What jupyter-server loads. It touches no driver until someone asks for the status."""

import os

from jupyter_server.extension.application import ExtensionApp

from ..node.allocation import Allocation
from .handlers import ReleaseHandler, StatusHandler, StreamHandler
from .kernels import Kernels
from .monitor import Monitor


class GpuExtension(ExtensionApp):
    name = "jupyterlab_gpu"

    def initialize_handlers(self) -> None:
        assert self.serverapp is not None
        allocation = Allocation(os.environ, os.getpid())
        self._monitor = Monitor(allocation, Kernels(self.serverapp), self.log)
        parts = {"monitor": self._monitor, "allocation": allocation}
        routes = {"status": StatusHandler, "stream": StreamHandler, "release": ReleaseHandler}
        self.handlers = [(f"/jupyterlab-gpu/v1/{path}", h, parts) for path, h in routes.items()]

    async def stop_extension(self) -> None:
        self._monitor.close()
