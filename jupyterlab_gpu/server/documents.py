"""The server's part in keeping pages' documents safe."""

from typing import Any

from ..job.allocation import Allocation
from .monitor import StatusMonitor


def guard_documents(server: Any, monitor: StatusMonitor, allocation: Allocation) -> None:
    pass
