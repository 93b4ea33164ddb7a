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


def start_kernel_early(handler: Any, server: Any) -> None:
    """Only on a plain visit to a server with no kernel, where it is clear what the page will do."""
    app, request = handler.extensionapp, handler.request
    is_plain_visit = request.path == f"{server.base_url}lab" and set(request.arguments) <= {"token"}
    if is_plain_visit and handler.current_user and not server.kernel_manager.list_kernel_ids():
        starting = asyncio.ensure_future(_start(server, app.workspaces_dir))
        log_failure(starting, server.log, "A notebook's kernel could not be started early.")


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
