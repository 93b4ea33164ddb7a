"""The state of one kernel's widgets, built from the messages between it and its clients."""

from collections import OrderedDict, deque
from typing import Any, Deque, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from ....cells.run import Content
from .captured import CapturedOutput

TARGET = "jupyter.widget"
#: How one widget's state names another.
REFERENCE = "IPY_MODEL_"
MAX_BYTES = 100_000_000
_REMEMBERED_CLOSES = 10_000


class Widget:
    def __init__(self) -> None:
        self.changed = 0  # in microseconds, by the kernel's clock
        self.captured: Optional[CapturedOutput] = None  # if it is an Output widget
        self.traits: Content = {}  # binary values are bytes
        self.sizes: Dict[str, int] = {}

    @property
    def state(self) -> Content:
        return dict(self.traits, outputs=self.captured.outputs) if self.captured else self.traits

    @property
    def size(self) -> int:
        return sum(self.sizes.values()) + (self.captured.size if self.captured else 0)


class WidgetStates:
    """One kernel's open widgets. Past MAX_BYTES it gives up, until the kernel is restarted."""

    def __init__(self) -> None:
        self.open: "OrderedDict[str, Widget]" = OrderedDict()  # by comm id
        self.closed: Deque[Tuple[str, int]] = deque(maxlen=_REMEMBERED_CLOSES)  # with the dates
        self.is_complete = True
        self._captures: "OrderedDict[str, str]" = OrderedDict()  # requests, by Output widget
        self._changed: Set[str] = set()
        self._captured_from: Dict[str, Set[str]] = {}
        self._size = 0

    def on_comm(
        self,
        kind: str,
        at: int,
        content: Content,
        buffers: Sequence[bytes] = (),
        from_client: bool = False,
    ) -> None:
        """Applies a comm_open, comm_msg or comm_close. One that is not a widget's is ignored."""
        comm, data = content["comm_id"], content.get("data")
        if kind == "comm_close":
            self._close(comm, at)
        if not (isinstance(data, dict) and isinstance(data.get("state"), dict)):
            return
        state = data["state"]
        if "msg_id" in state and not from_client:
            self._captures.pop(comm, None)
            if state["msg_id"]:
                self._captures[comm] = state["msg_id"]
        if kind == "comm_open" and content.get("target_name") == TARGET and self.is_complete:
            self.open.setdefault(comm, Widget())
        if comm in self.open:
            for path, value in zip(data.get("buffer_paths", ()), buffers):
                _put(state, path, bytes(value))
            is_from_page = from_client or data.get("method") == "echo_update"
            self._update(comm, at, state, is_from_page)

    def capturing(self, request: str) -> List[str]:
        """The Output widgets that take this request's output from its cell, innermost last."""
        return [comm for comm, captured in self._captures.items() if captured == request]

    def capture(self, kind: str, at: int, request: str, client: str, content: Content) -> bool:
        """Gives an output to the widget that captures it. Returns whether there is one."""
        capturing = self.capturing(request)
        widget = self.open.get(capturing[-1]) if capturing else None
        if widget and widget.captured:
            before = widget.size
            widget.captured.add(kind, content)
            self._captured_from.setdefault(capturing[-1], set()).add(client)
            self._note_change(capturing[-1], at, widget.size - before)
        return bool(capturing)

    def take_changed(self) -> Set[str]:
        """The widgets that have changed or closed since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def take_captured(self) -> Dict[str, Set[str]]:
        """The Output widgets that have captured more since the last call, and whose output."""
        captured, self._captured_from = self._captured_from, {}
        return {comm: clients for comm, clients in captured.items() if comm in self.open}

    def _update(self, comm: str, at: int, state: Content, is_from_page: bool) -> None:
        widget = self.open[comm]
        before = widget.size
        if (state.get("_model_name") or widget.traits.get("_model_name")) == "OutputModel":
            outputs = state.pop("outputs", None)
            # A page reports only what it heard, and its report can wait hours for a busy kernel.
            if widget.captured is None or (outputs is not None and not is_from_page):
                widget.captured = CapturedOutput(outputs or ())
        widget.traits.update(state)
        widget.sizes.update((name, _size_of(value)) for name, value in state.items())
        self._note_change(comm, at, widget.size - before)

    def _note_change(self, comm: str, at: int, growth: int) -> None:
        self.open[comm].changed = max(self.open[comm].changed, at)
        self._changed.add(comm)
        self._size += growth
        if self._size > MAX_BYTES:
            self.is_complete = False
            self.open.clear()
            self._changed.clear()

    def _close(self, comm: str, at: int) -> None:
        self._captures.pop(comm, None)
        if comm in self.open:
            self._size -= self.open.pop(comm).size
            self.closed.append((comm, at))
            self._changed.add(comm)


def references(value: Any) -> Iterator[str]:
    """The ids of the widgets that a state, or a part of one, names."""
    if isinstance(value, str) and value.startswith(REFERENCE):
        yield value[len(REFERENCE) :]
    elif isinstance(value, (dict, list)):
        for each in value.values() if isinstance(value, dict) else value:
            yield from references(each)


def _put(state: Any, path: Sequence[Any], value: bytes) -> None:
    for step in path[:-1]:
        state = state[step]
    state[path[-1]] = value


def _size_of(value: Any) -> int:
    """Roughly the memory that a value takes."""
    if isinstance(value, (dict, list)):
        return 64 + sum(map(_size_of, value.values() if isinstance(value, dict) else value))
    return 64 + (len(value) if isinstance(value, (str, bytes)) else 0)
