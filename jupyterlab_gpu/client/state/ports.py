"""Remembers the ports of this computer on which each session has been served."""

from . import store

_KEPT_SECONDS = 90 * 86400
_MOST_PORTS = 8


def remember(session_id: str, port: int) -> None:
    store.forget_older("ports", _KEPT_SECONDS)
    earlier = remembered(session_id)[-_MOST_PORTS:]
    store.save("ports", session_id, list(dict.fromkeys([*earlier, port])))


def remembered(session_id: str) -> list[int]:
    """A session's ports, in the order of their first use."""
    found = store.load("ports", session_id)
    return [port for port in found if isinstance(port, int)] if isinstance(found, list) else []
