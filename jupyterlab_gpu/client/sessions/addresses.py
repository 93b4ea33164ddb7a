"""The ports of this computer on which a session is, or has been, served."""

import os
import sys
from contextlib import closing

from ...node import ports
from .. import hints

_KEPT_SECONDS = 90 * 86400
_MOST_PORTS = 8


def remember(session_id: str, port: int) -> None:
    hints.forget_older("ports", _KEPT_SECONDS)
    earlier = remembered(session_id)[-_MOST_PORTS:]
    hints.note("ports", session_id, list(dict.fromkeys([*earlier, port])))


def remembered(session_id: str) -> list[int]:
    """In the order of their first use."""
    found = hints.recall("ports", session_id)
    return [port for port in found if isinstance(port, int)] if isinstance(found, list) else []


def served_port(session_id: str) -> int | None:
    return next((port for port in remembered(session_id) if _serves(port, session_id)), None)


def base_url(session_id: str, port: int) -> str:
    return f"http://{ports.LOOPBACK}:{port}/{session_id}/"


def _serves(port: int, session_id: str) -> bool:
    """Any other session has another base URL, and this question needs no token."""
    import http.client  # slow to import, and not needed to connect

    if sys.platform == "linux" and ports.owners(port) - {os.getuid()}:
        return False
    with closing(http.client.HTTPConnection(ports.LOOPBACK, port, timeout=20)) as server:
        try:
            server.request("GET", f"/{session_id}/api")
            return server.getresponse().status in (200, 403)
        except (OSError, http.client.HTTPException):
            return False
