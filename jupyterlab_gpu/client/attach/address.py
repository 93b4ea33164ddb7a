"""A session's address on this computer, and whether some gpunb is serving it there."""

import os
import sys
from contextlib import closing

from ...wire import ports
from ..state.ports import remembered


def served_port(session_id: str) -> int | None:
    """The port on which the session answers now, if there is one."""
    return next((port for port in remembered(session_id) if _serves(port, session_id)), None)


def base_url(session_id: str, port: int) -> str:
    return f"http://{ports.LOOPBACK}:{port}/{session_id}/"


def _serves(port: int, session_id: str) -> bool:
    """Whether the session answers there. It asks without the token, in case a stranger does."""
    import http.client  # slow to import, and not needed to connect

    if sys.platform == "linux" and ports.owners(port) - {os.getuid()}:
        return False
    with closing(http.client.HTTPConnection(ports.LOOPBACK, port, timeout=20)) as server:
        try:
            server.request("GET", f"/{session_id}/api")
            return server.getresponse().status in (200, 403)
        except (OSError, http.client.HTTPException):
            return False
