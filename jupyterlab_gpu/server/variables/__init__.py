"""Has kernels save their variables before a job ends, and load them in the session's next job."""

from typing import Any, Dict, Optional, Tuple

from ...job.allocation import Allocation
from ..cell_notices import CellNotices
from .handlers import ROUTES
from .restorer import Restorer
from .saver import Saver
from .store import Store
from .under_cells import UnderCells
from .watching import Session, watch_kernels

_CONNECTION_SETTING = "kernel_websocket_connection_class"


def carry_variables(
    server: Any, allocation: Allocation, cells: Optional[CellNotices]
) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """Returns the routes, and their handlers' arguments."""
    assert allocation.folder_for_variables is not None
    store = Store(allocation.folder_for_variables, server)
    restorer = Restorer(server, store)
    under_cells = UnderCells(restorer, cells)
    settings = server.web_app.settings
    settings[_CONNECTION_SETTING] = under_cells.reaching(settings.get(_CONNECTION_SETTING))
    saver = Saver(server, store, restorer, under_cells, allocation.session.keep_variables)

    def offer(session: Session) -> None:
        if session["kernel"] and not under_cells.cells_run(session["kernel"]["id"]):
            restorer.offer(session)

    def forget(kernel_id: str, is_restart: bool) -> None:
        restorer.forget(kernel_id, is_restart)
        saver.forget(kernel_id)
        under_cells.forget(kernel_id)

    watch_kernels(server, offer, forget)
    return ROUTES, {"saver": saver, "restorer": restorer}
