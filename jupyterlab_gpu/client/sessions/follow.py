"""Follows a session's logs as they grow, until its job has ended."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ...record.snapshot import Record
from ..remote.file_tail import FileTail
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from .find import observe_one
from .session import Session, scheduler_of
from .stop import await_end
from .wait import never_starts, query_interval

T = TypeVar("T")
#: Waits up to some seconds for news, and gives it with the session's record.
Source = Callable[[float], tuple[Record | None, T]]


def follow_logs(
    node: LoginNode, session: Session, names: Sequence[str], show: Callable[[str], None]
) -> Session:
    return follow(node, session, FileTail(node, node.folder(session.id), names).next, show)


def follow(
    node: LoginNode, session: Session, source: Source[T], show: Callable[[T], None]
) -> Session:
    """Shows the source's news, and returns the session once it has ended or can never start."""
    began = time.monotonic()
    next_query = began + query_interval(0)
    with node.caller.patiently():
        while not (session.state is State.ENDED or session.record.ended):
            seen, news = source(next_query - time.monotonic())
            show(news)
            record = seen or node.read(session.id)  # which says that the folder has gone
            if record.ended or time.monotonic() >= next_query:
                session = observe_one(node, record)
                if session.can_never_start:
                    return session
                next_query = time.monotonic() + query_interval(time.monotonic() - began)
        if not session.record.closed:
            session = await_end(node, session.record)
        while news := source(0)[1]:
            show(news)
    return session


def check_could_start(node: LoginNode, session: Session) -> None:
    """Raises, with the reason, if `follow` gave up on a job that can never start."""
    if session.job and session.can_never_start:
        job = scheduler_of(session.record).explain_wait(session.job, node.ask)
        raise never_starts(node, session.record, job)
