"""Reads the record of a session's cells from its folder, as it grows."""

import json
from contextlib import suppress

from ...cells.journal import Event, Journal, latest_file
from ...cells.run import FACTS
from ...record.snapshot import Record
from ..remote.file_tail import FileTail
from ..remote.login_node import LoginNode
from .find import all_sessions
from .past import past_sessions
from .session import Session

_RECENT_BYTES = 256 * 1024
_LONGEST_ERROR = 200


def has_cells(session: Session) -> bool:
    return any(latest_file(job.record.file_names) for job in session.all_jobs)


def latest_with_cells(node: LoginNode) -> Session | None:
    found = [*filter(has_cells, all_sessions(node)), *past_sessions(node, None, has_cells)]
    return max(found, key=lambda session: session.record.created, default=None)


def last_cell_error(node: LoginNode, session: Session) -> str | None:
    """The last exception in the recent output of its current job's cells."""
    file = latest_file(session.record.file_names)
    text = node.ends_of(session.record.id, [file], _RECENT_BYTES) if file else ""
    errors = []
    for line in text.split("\n"):
        with suppress(ValueError, TypeError, LookupError, RecursionError):  # as the first is cut
            entry = json.loads(line)
            if entry["type"] == "error":
                name, value = (str(entry["content"][key]) for key in ("ename", "evalue"))
                errors.append((int(entry["at"]), f"{name}: {value}" if value else name))
    return " ".join(max(errors)[1].split())[:_LONGEST_ERROR] if errors else None


class CellReader:
    journal: Journal
    _file: str | None
    _tail: FileTail
    _unfinished: str  # the start of a line

    def __init__(self, node: LoginNode, record: Record) -> None:
        self._node = node
        self._folder = node.folder(record.id)
        self._reported: dict[str, int] = {}  # the date of each run's latest output
        self._begin(latest_file(record.file_names))

    def next(self, seconds: float) -> tuple[Record | None, list[Event]]:
        """Waits up to `seconds` for a change. Returns the folder as a record, and what is new."""
        events: list[Event] = []
        while True:
            record, text = self._tail.next(seconds)
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            events += filter(self._is_new, filter(None, map(self.journal.read, lines)))
            latest = latest_file(record.file_names) if record else self._file
            if latest != self._file:
                self._begin(latest)
            elif not self._tail.is_behind:
                return record, events
            seconds = 0

    def _begin(self, file: str | None) -> None:
        """Turns to another file, which repeats what is still wanted of the one before."""
        self.journal = Journal()
        self._file, self._unfinished = file, ""
        self._tail = FileTail(self._node, self._folder, [file] if file else [], whole=True)
        self._repeated = dict(self._reported)

    def _is_new(self, event: Event) -> bool:
        if event.kind == FACTS:
            return True
        self._reported[event.run.id] = max(event.at, self._reported.get(event.run.id, 0))
        return event.at > self._repeated.get(event.run.id, -1)
