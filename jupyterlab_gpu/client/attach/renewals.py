"""An attached command's part in renewals: it submits for its pages, and keeps them informed."""

import time
from contextlib import suppress
from functools import partial

from ..cancellation import Alarm
from ..errors import Failure
from ..events import Notice, View
from ..launch.renew import renew
from ..remote.login_node import LoginNode
from ..sessions.find import whole_session
from ..sessions.next_job import FAILED, QUEUED, NextJob, cancel_next, describe_next, next_of
from ..sessions.refusals import never_starts
from ..sessions.session import Session
from ..sessions.stop import stop
from ..sessions.wait import query_interval
from ..sites.renewal import next_request
from ..sites.site import Site
from ..threads import in_background
from .pages import Pages
from .side_login import SideLogin

# A job that waits for the current one has no news until that ends.
_HELD_SECONDS = 300
_AFTER_FAILURE_SECONDS = 10


class Renewals:
    """Queues, cancels and follows one session's next job."""

    def __init__(self, side: SideLogin, session_id: str, pages: Pages, view: View) -> None:
        self._side = side
        self._session_id = session_id
        self._pages = pages
        self._view = view
        self._told: object = None
        self._alarm = Alarm()
        self._closed = False
        self._changed_at = time.monotonic()
        self._look_at = float("inf")
        self._is_due = False

    def start(self, session: Session) -> None:
        self._pages.renewals = self
        if session.record.is_one_of_several:
            self.look_soon()
        in_background(self._follow)

    def look_soon(self) -> None:
        self._is_due = True
        self._alarm.ring()

    def renew(self, now: bool) -> None:
        with self._side.node() as node:
            try:
                renew(node, self._session_id, partial(next_request, Site(node.login.site)), now)
            finally:
                self._look(node)

    def cancel(self) -> None:
        with self._side.node() as node:
            cancel_next(node, self._session_id)
            self._look(node)

    def close(self) -> None:
        self._closed = True
        self._alarm.ring()

    def _follow(self) -> None:
        """Looks whenever there is news, and now and then while a job waits."""
        while not self._closed:
            if self._is_due or time.monotonic() > self._look_at:
                self._is_due, self._look_at = False, time.monotonic() + _AFTER_FAILURE_SECONDS
                with suppress(Failure), self._side.node() as node:
                    self._look(node)
            self._alarm.wait(self._look_at - time.monotonic())

    def _look(self, node: LoginNode) -> None:
        session = whole_session(node, self._session_id)
        job = next_of(session) if session and session.is_live else None
        if job and job is not session and job.job and job.is_live and job.can_never_start:
            stop(node, job.record.id, never_starts(node, job.record, job.job).what)
            return self._look(node)
        found = describe_next(node, job, None if job is session else session) if job else None
        self._pages.update(next=found)
        self._plan_next_look(found)
        return self._report(found if job is not session else None)

    def _plan_next_look(self, found: NextJob | None) -> None:
        now = time.monotonic()
        if found is None or found.state == FAILED:
            self._changed_at, self._look_at = now, float("inf")
        elif found.state == QUEUED and not found.at_once:
            self._look_at = now + _HELD_SECONDS
        else:
            self._look_at = now + max(5, query_interval(now - self._changed_at))
        self._alarm.ring()  # a page's request looks on its own thread

    def _report(self, found: NextJob | None) -> None:
        gist = found and (found.job_id, found.state)
        if found and found.job_id and gist != self._told and not self._closed:
            self._view.show(Notice(str(found), warning=found.state == FAILED))
        self._told = gist
