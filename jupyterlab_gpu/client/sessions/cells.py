"""The record of a session's cells, read from its folder as it grows."""

from ...cells.journal import Event, Journal, latest_file
from ...cells.run import FACTS
from .cluster import Cluster
from .follow import Growth
from .record import Record


class CellFeed:
    journal: Journal
    _file: str | None
    _growth: Growth
    _unfinished: str  # the start of a line

    def __init__(self, cluster: Cluster, record: Record) -> None:
        self._cluster = cluster
        self._folder = cluster.folder(record.id)
        self._reported: dict[str, int] = {}  # the date of each run's latest output
        self._begin(latest_file(record.listing.split()))

    def next(self, seconds: float) -> tuple[Record | None, list[Event]]:
        """The folder as a record, and all that is new, as soon as either has changed."""
        events: list[Event] = []
        while True:
            record, text = self._growth.next(seconds)
            *lines, self._unfinished = (self._unfinished + text).split("\n")
            events += filter(self._is_new, filter(None, map(self.journal.read, lines)))
            latest = latest_file(record.listing.split()) if record else self._file
            if latest != self._file:
                self._begin(latest)
            elif not self._growth.is_behind:
                return record, events
            seconds = 0

    def _begin(self, file: str | None) -> None:
        """A new file repeats what is still wanted of the old one."""
        self.journal = Journal()
        self._file, self._unfinished = file, ""
        self._growth = Growth(self._cluster, self._folder, [file] if file else [], whole=True)
        self._repeated = dict(self._reported)

    def _is_new(self, event: Event) -> bool:
        if event.kind == FACTS:
            return True
        self._reported[event.run.id] = max(event.at, self._reported.get(event.run.id, 0))
        return event.at > self._repeated.get(event.run.id, -1)
