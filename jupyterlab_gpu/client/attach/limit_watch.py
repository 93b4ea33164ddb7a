"""Finds the moment to warn of a job's time limit (walltime)."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from urllib.parse import parse_qs, urlsplit

from ..errors import Failure
from ..sessions.find import whole_session
from ..sessions.session import Session
from ..threads import in_background
from .side_login import SideLogin

_WARNING_SECONDS = 15 * 60  # as a tab's first
# A timer stands still while the computer sleeps, so the wall clock is read at least this often.
_WAKE_SECONDS = 60
# The job asks its scheduler about its limit this often.
_ASK_AGAIN_SECONDS = 300
_FIRST_LOOK_SECONDS = 20


@dataclass(frozen=True)
class Limit:
    """A job's time limit, as it was last heard of."""

    session_id: str
    job_id: str | None
    seconds: float
    ends_at: float  # by this computer's wall clock
    url: str | None = None  # of its Jupyter, with the token
    next_job_id: str | None = None
    is_suspended: bool = False

    @property
    def warn_at(self) -> float:
        return self.ends_at - min(_WARNING_SECONDS, self.seconds / 2)


class LimitWatch:
    """Sleeps until the limit is near, checks that it still is, and then calls `on_near`.

    If the limit is raised after that, it does so again.
    """

    def __init__(
        self, limit: Limit, look: Callable[[Limit], Limit | None], on_near: Callable[[Limit], None]
    ) -> None:
        """`look` gives the limit as it now is, or None if that job no longer has one."""
        self.job_id = limit.job_id
        self._look = look
        self._on_near = on_near
        self._closed = threading.Event()
        self.done = in_background(self._run, limit)

    def close(self) -> None:
        self._closed.set()

    def _run(self, limit: Limit) -> None:
        look_at, told_of = limit.warn_at, None
        while self._sleep_until(look_at) and (found := self._look(limit)):
            limit, now = found, time.time()
            if limit.is_suspended or now >= limit.ends_at:
                look_at = now + _ASK_AGAIN_SECONDS
            elif now < limit.warn_at:
                look_at = limit.warn_at
            else:
                if limit.seconds != told_of and not self._closed.is_set():
                    self._on_near(limit)
                look_at, told_of = limit.ends_at, limit.seconds

    def _sleep_until(self, moment: float) -> bool:
        """Sleeps until then, and returns whether it is still open."""
        while (left := moment - time.time()) > 0 and not self._closed.is_set():
            self._closed.wait(min(left, _WAKE_SECONDS))
        return not self._closed.is_set()


def limit_of(session: Session) -> Limit | None:
    """The limit in its record. Until the job has written one, a stand-in that is soon checked."""
    record, now = session.record, time.time()
    if not record.ready:
        return Limit(session.id, session.job_id, 0, now + _FIRST_LOOK_SECONDS)
    seconds, left = record.ready.time_limit, record.time_left
    return Limit(session.id, session.job_id, seconds, now + left) if seconds and left else None


def limit_now(side: SideLogin, limit: Limit) -> Limit | None:
    """Asks the cluster and the job. Whatever they do not answer stays as it was."""
    with suppress(Failure), side.node() as node:
        session = whole_session(node, limit.session_id)
        if not (session and session.is_live and session.job_id == limit.job_id):
            return None
        if not limit.url:
            found = limit_of(session)
            return found and replace(found, is_suspended=bool(session.suspension))
        following = session.next.job_id if session.next and session.next.is_live else None
        limit = replace(limit, next_job_id=following, is_suspended=bool(session.suspension))
    return _as_jupyter_has_it(limit) if limit.url and not limit.is_suspended else limit


def _as_jupyter_has_it(limit: Limit) -> Limit | None:
    """The limit as the sidebar has it. The record has only the one at the job's start."""
    import http.client  # slow to import, and not needed to connect

    address = urlsplit(limit.url or "")
    headers = {"Authorization": f"token {parse_qs(address.query)['token'][0]}"}
    unanswered = (OSError, http.client.HTTPException, ValueError, KeyError, TypeError)
    server = http.client.HTTPConnection(address.netloc, timeout=15)
    with suppress(*unanswered), closing(server):
        server.request("GET", f"/{limit.session_id}/jupyterlab-gpu/v1/status", headers=headers)
        job = json.load(server.getresponse())["job"]
        if job["time_limit"] is None:
            return None
        return replace(limit, seconds=job["time_limit"], ends_at=time.time() + job["time_left"])
    return limit
