"""Has kernels save their variables before a job ends, and load them in the session's next job."""

from typing import Any, Dict, Optional, Tuple

from ...job.allocation import Allocation
from ..cell_notices import CellNotices


def carry_variables(
    server: Any, allocation: Allocation, cells: Optional[CellNotices]
) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """Returns the routes, and their handlers' arguments."""
    return {}, {}
