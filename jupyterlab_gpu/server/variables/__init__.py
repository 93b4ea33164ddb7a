"""Has kernels save their variables before a job ends, and load them in the session's next job."""

from typing import Any, Dict, Optional, Tuple

from ...job.allocation import Allocation
from ..cell_notices import CellNotices
from .cell_watcher import CellWatcher
from .handlers import ROUTES
from .kernel_events import Session, watch_kernels
from .restorer import Restorer
from .saver import Saver
from .store import Store

_CONNECTION_SETTING = "kernel_websocket_connection_class"


def carry_variables(
    server: Any, allocation: Allocation, notices: Optional[CellNotices]
) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """Sets up saving and loading in this server. Returns the routes, and their arguments."""
    assert allocation.folder_for_variables is not None
    store = Store(allocation.folder_for_variables, server)
    restorer = Restorer(server, store)
    cells = CellWatcher(restorer, notices)
    settings = server.web_app.settings
    settings[_CONNECTION_SETTING] = cells.wrap_connection(settings.get(_CONNECTION_SETTING))
    saver = Saver(server, store, restorer, cells, allocation.session.keep_variables)

    def offer(session: Session) -> None:
        if session["kernel"] and not cells.cells_run(session["kernel"]["id"]):
            restorer.offer(session)

    def forget(kernel_id: str, is_restart: bool) -> None:
        restorer.forget(kernel_id, is_restart)
        saver.forget(kernel_id)
        cells.forget(kernel_id)

    watch_kernels(server, offer, forget)
    return ROUTES, {"saver": saver, "restorer": restorer}
