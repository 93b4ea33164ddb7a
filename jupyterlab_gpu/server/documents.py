"""The server's part in keeping pages' documents safe."""

import os
from typing import Any

from ..job.allocation import Allocation
from .farewell import say_before_stopping
from .monitor import StatusMonitor
from .saving import accept_conditional_saves


def guard_documents(server: Any, monitor: StatusMonitor, allocation: Allocation) -> None:
    """Adds conditional saves and, in a job, has pages save before the server stops."""
    accept_conditional_saves(server)
    if allocation.in_session or allocation.job:
        say_before_stopping(server, monitor.farewell, allocation)
        _tell_pages_the_account(server, allocation)


def _tell_pages_the_account(server: Any, allocation: Allocation) -> None:
    """Tells pages whose files these are, so that a later session finds the edits that they keep."""
    cluster = allocation.session.cluster_name or (allocation.job and allocation.job.cluster)
    root = getattr(server.contents_manager, "root_dir", server.root_dir)
    page_config = server.web_app.settings.setdefault("page_config_data", {})
    page_config["gpunbAccount"] = f"{os.getuid()}@{cluster}"
    page_config["gpunbRoot"] = os.path.realpath(root)
