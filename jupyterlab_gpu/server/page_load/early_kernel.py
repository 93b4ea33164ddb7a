"""Starts the kernel of the notebook that a page is about to reopen, while that page loads.

JupyterLab would start the same kernel once it had loaded. It takes one that is running instead.
"""

import asyncio
import contextlib
import json
import os
from typing import Any, Optional, Tuple

from jupyter_core.utils import ensure_async
from jupyterlab_server.workspaces_handler import WorkspacesManager

from ..futures import log_failure

_LARGEST_NOTEBOOK = 5 * 2**20  # reading a larger one would hold the page up


class EarlyKernel:
    def __init__(self, server: Any) -> None:
        self._server = server
        self._starting: "Optional[asyncio.Future[None]]" = None

    def start_for(self, handler: Any) -> None:
        """Starts it on a plain visit to a server with no kernel, when the page's wish is clear."""
        server, request = self._server, handler.request
        is_plain = request.path == f"{server.base_url}lab" and set(request.arguments) <= {"token"}
        is_under_way = self._starting is not None and not self._starting.done()
        has_kernel = is_under_way or server.kernel_manager.list_kernel_ids()
        if is_plain and handler.current_user and not has_kernel:
            start = _start(server, handler.extensionapp.workspaces_dir)
            self._starting = asyncio.ensure_future(start)
            log_failure(self._starting, server.log, "A kernel could not be started early.")


async def _start(server: Any, workspaces_dir: str) -> None:
    found = _notebook_in_front(server, workspaces_dir)
    if found and not await ensure_async(server.session_manager.list_sessions()):
        path, kernel_name = found
        await server.session_manager.create_session(
            path=path, name=path.rpartition("/")[2], type="notebook", kernel_name=kernel_name
        )


def _notebook_in_front(server: Any, workspaces_dir: str) -> Optional[Tuple[str, str]]:
    """Its path and its kernel's name. None if there is any doubt, which JupyterLab can settle."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        workspace = WorkspacesManager(workspaces_dir).load("default")["data"]
        opened = workspace[workspace["layout-restorer:data"]["main"]["current"]]["data"]
        file = os.path.join(server.root_dir, opened["path"])
        if opened["factory"] == "Notebook" and os.path.getsize(file) <= _LARGEST_NOTEBOOK:
            with open(file, "rb") as notebook:
                name = json.load(notebook)["metadata"]["kernelspec"]["name"]
            # One that is started elsewhere may take so long that the page would start a second.
            if (
                "kernel_provisioner"
                not in server.kernel_spec_manager.get_kernel_spec(name).metadata
            ):
                return opened["path"], name
    return None
