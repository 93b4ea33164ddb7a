"""Tells one client about a kernel's widgets, in the messages that the kernel itself would send."""

from typing import Any, Iterable, List, Set

from ....cells.run import Content
from ..client_socket import ClientSocket
from .states import REFERENCE, TARGET, WidgetStates, references

_PROTOCOL = {"version": "2.1.0"}


class WidgetFeed:
    """The widgets' side of one websocket."""

    def __init__(self, socket: ClientSocket) -> None:
        self._socket = socket
        #: The widgets that the client has, or will have once it has read what was sent to it.
        self.known: Set[str] = set()

    def catch_up(self, widgets: WidgetStates, since: int) -> None:
        """Opens what the client lacks, and updates or closes what has changed `since` then."""
        had = self.known & widgets.open.keys()
        outdated = [comm for comm in had if widgets.open[comm].changed >= since]
        for comm in widgets.open:
            self._open(widgets, comm, set(), outdated)
        for comm in outdated:
            self.update(comm, widgets.open[comm].state)
        for comm, at in widgets.closed:
            if at >= since and comm in self.known:
                self.known.discard(comm)
                self._socket.send("iopub", "comm_close", {"comm_id": comm, "data": {}})

    def update(self, comm: str, state: Content) -> None:
        if comm in self.known:
            self._send("comm_msg", {"comm_id": comm}, self._resolvable(state), method="update")

    def _open(self, widgets: WidgetStates, comm: str, opening: Set[str], later: List[str]) -> None:
        """Opens a widget after those that it names. It goes in `later` if it needs an update."""
        if comm in self.known or comm in opening or comm not in widgets.open:
            return
        widget = widgets.open[comm]
        for other in references(widget.traits):
            self._open(widgets, other, opening | {comm}, later)
        state = self._resolvable(widget.state)
        if widget.captured:
            state["msg_id"] = ""  # a page starts to capture only when this changes
        if state != widget.state:
            later.append(comm)
        self.known.add(comm)
        self._send("comm_open", {"comm_id": comm, "target_name": TARGET}, state)

    def _resolvable(self, state: Content) -> Content:
        """A state without its references to widgets that the client lacks, and would wait for."""

        def is_missing(value: Any) -> bool:
            is_reference = isinstance(value, str) and value.startswith(REFERENCE)
            return is_reference and value[len(REFERENCE) :] not in self.known

        return {
            name: [each for each in value if not is_missing(each)]
            if isinstance(value, list)
            else value
            for name, value in state.items()
            if not is_missing(value)
        }

    def _send(self, kind: str, content: Content, state: Content, **data: Any) -> None:
        paths: List[List[Any]] = []
        buffers: List[bytes] = []
        data.update(state=_without_bytes(state, [], paths, buffers), buffer_paths=paths)
        self._socket.send(
            "iopub", kind, dict(content, data=data), metadata=_PROTOCOL, buffers=buffers
        )


def _without_bytes(
    value: Any, path: List[Any], paths: List[List[Any]], buffers: List[bytes]
) -> Any:
    """Moves binary values to `buffers`, and notes in `paths` where each of them was."""
    if isinstance(value, bytes):
        paths.append(path)
        buffers.append(value)
        return None
    if not isinstance(value, (dict, list)):
        return value
    items: Iterable[Any] = value.items() if isinstance(value, dict) else enumerate(value)
    copied = {key: _without_bytes(each, [*path, key], paths, buffers) for key, each in items}
    return copied if isinstance(value, dict) else list(copied.values())
