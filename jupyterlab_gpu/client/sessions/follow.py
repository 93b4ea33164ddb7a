"""A session's log as it grows, until its job has ended."""

import codecs
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import State
from .cluster import Cluster
from .find import observe_one
from .record import Record, records_in
from .session import Session
from .stop import await_end
from .wait import never_starts, query_interval

T = TypeVar("T")
#: Waits up to some seconds for news, and gives it with the session's record.
Source = Callable[[float], tuple[Record | None, T]]

_MOST_BYTES = 4_000_000


class Growth:
    """What is added to some files of a folder on the cluster."""

    def __init__(
        self, cluster: Cluster, folder: str, names: Sequence[str], whole: bool = False
    ) -> None:
        """Unless `whole`, it starts up to 16 MB from the end of each."""
        self.is_behind = False  # whether `next` had more than it could bring
        self._cluster = cluster
        self._folder = folder
        self._offsets = dict.fromkeys(names, 0 if whole else -1)
        self._decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in names}
        self._listing = ""

    def next(self, seconds: float) -> tuple[Record | None, str]:
        """The folder as a record, and then the new text, as soon as either has changed."""
        places = [str(word) for pair in self._offsets.items() for word in pair]
        wait = str(self._cluster.watch_time(seconds))
        arguments = (self._folder, self._listing, wait, str(_MOST_BYTES), *places)
        sections = self._cluster.call("show_growth", *arguments)
        text, self.is_behind = "", False
        for heading, content in sections:
            if heading.startswith("from "):
                _, start, name = heading.split()
                data = content.encode("utf-8", "surrogateescape")
                self._offsets[name] = int(start) + len(data)
                self.is_behind |= len(data) == _MOST_BYTES
                text += self._decoders[name].decode(data)
        record = next(iter(records_in(sections)), None)
        self._listing = record.listing if record else ""
        return record, text


def follow_logs(
    cluster: Cluster, session: Session, names: Sequence[str], show: Callable[[str], None]
) -> Session:
    return follow(cluster, session, Growth(cluster, cluster.folder(session.id), names).next, show)


def follow(
    cluster: Cluster, session: Session, source: Source[T], show: Callable[[T], None]
) -> Session:
    """Returns the session once it has ended, or can never start."""
    began = time.monotonic()
    next_query = began + query_interval(0)
    with cluster.line.patiently():
        while not (session.state is State.ENDED or session.record.ended):
            seen, news = source(next_query - time.monotonic())
            show(news)
            record = seen or cluster.read(session.id)  # which says that the folder has gone
            if record.ended or time.monotonic() >= next_query:
                session = observe_one(cluster, record)
                if session.job and session.job.hopeless:
                    return session
                next_query = time.monotonic() + query_interval(time.monotonic() - began)
        if session.record.closed is None:
            session = await_end(cluster, session.record)
        while news := source(0)[1]:
            show(news)
    return session


def check_could_start(cluster: Cluster, session: Session) -> None:
    if session.job and session.job.hopeless:
        job = SCHEDULERS[session.record.scheduler].explain(session.job, cluster.ask)
        raise never_starts(cluster, session.record, job)
