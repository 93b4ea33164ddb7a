"""The server's part in keeping pages' documents safe."""

from typing import Any

from ..job.allocation import Allocation
from .farewell import say_before_stopping
from .monitor import StatusMonitor


def guard_documents(server: Any, monitor: StatusMonitor, allocation: Allocation) -> None:
    if allocation.in_session or allocation.job:
        say_before_stopping(server, monitor.farewell, allocation)
