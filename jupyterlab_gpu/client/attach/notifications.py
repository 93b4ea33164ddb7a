"""Tells a user who is looking elsewhere what has become of a session."""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial

from ...record import variables
from ..errors import Failure, printable
from ..events import Ended, Event, LoginNeeded, Notice, Queued, Ready, Starting, View
from ..launch.owner import SessionOwner
from ..sessions.session import Session
from ..sessions.wait import EndedEarly
from ..state import notices
from ..state.short_commands import short_command, word_for
from ..threads import in_background
from ..units import format_duration
from . import desktop
from .limit_watch import Limit, LimitWatch, limit_now, limit_of
from .notify_command import run_notify_command
from .side_login import SideLogin

# A job that finds room at once may still be queued until the scheduler's next pass.
_WAITED_SECONDS = 20
# After a reboot, the user is typing the code already.
_LOGIN_GRACE_SECONDS = 20
_USERS_OWN_ENDINGS = ("stopped", "shutdown")

#: For each host whose login is lost, the session that has told the user so.
_told_of_login: dict[str, "Notifications"] = {}
_logins_lock = threading.Lock()


class Notifications:
    """A View that passes each event on to `view`, and notifies the user of some.

    It is also a SessionOwner's `Follower`.
    """

    def __init__(self, view: View, command: str | None, ring: Callable[[], None]) -> None:
        """`command` is the setting `notify_command`. `ring` sounds the terminal's bell."""
        self._view = view
        self._command = command
        self._ring = ring
        self._owner: SessionOwner | None = None
        self._word = ""  # for the session, kept since its name no longer leads to it once it ends
        self._job_id: str | None = None
        self._queued_since: float | None = None
        self._has_waited = self._has_ended = self._command_has_failed = False
        self._limit_watch: LimitWatch | None = None
        self._login_is_back = threading.Event()
        self._under_way: list[Future[None]] = []

    def show(self, event: Event) -> None:
        self._view.show(event)
        if isinstance(event, Queued | Starting | Ready | Ended):
            self._login_is_back.set()
        match event:
            case Queued():
                self._word, self._job_id = self._word or word_for(event.session), event.job_id
                self._queued_since = time.time() - event.waited
            case Starting():
                self._leave_queue()
            case Ready():
                self._ready(event)
            case LoginNeeded(session, host) if session:
                self._login_is_back.set()  # from the last outage
                self._login_is_back = threading.Event()
                self._withdraw_login_notice()
                in_background(self._ask_for_login, session, host, self._login_is_back)
            case Ended():
                self._ended(event.session, event.reason, event.message)

    def follow(self, owner: SessionOwner) -> None:
        self._owner = owner

    def job_is_running(self, session: Session) -> None:
        """For a job with no Jupyter, which has no Ready."""
        self._running(session.id, session.job_id, session.node, "has started")
        self._watch(limit_of(session))

    def start_failed(self, session_id: str, failure: Failure) -> None:
        """Notifies the user of a failed start, unless it came so soon that they are watching."""
        self._leave_queue()
        if self._has_waited and isinstance(failure, EndedEarly):
            self._ended(session_id, failure.session.ending.reason, failure.what)
        elif self._has_waited:
            self._failed(session_id, "needs your attention", failure)

    def report_failure(self, session_id: str, failure: Failure) -> None:
        """For a session that gpunb has had to let go."""
        self._failed(session_id, "is no longer connected", failure)

    def report_unsent(self, session_id: str, failure: Failure) -> None:
        """For --sync, where no terminal shows it."""
        self._notify("sync", session_id, "lacks what you saved", f"{failure.what} {failure.advice}")

    def close(self) -> None:
        """Cancels the notifications that are still to come, and waits for any that has begun."""
        self._login_is_back.set()
        self._withdraw_login_notice()
        self._watch(None)
        wait(self._under_way, desktop.PATIENCE_SECONDS + 2)

    def _leave_queue(self) -> None:
        if self._queued_since is not None:
            self._has_waited = time.time() - self._queued_since >= _WAITED_SECONDS
            self._queued_since = None

    def _ready(self, ready: Ready) -> None:
        self._running(ready.session, ready.job_id, ready.node, "is ready")
        if self._limit_watch and self._limit_watch.job_id == ready.job_id:
            return  # it is back after an outage
        if ready.time_limit:  # with no time left, the job has outlived the limit at its start
            ends_at = time.time() + (ready.time_left or 0)
            self._watch(Limit(ready.session, ready.job_id, ready.time_limit, ends_at, ready.url))
        else:
            self._watch(None)

    def _running(self, session_id: str, job_id: str | None, node: str | None, news: str) -> None:
        self._word, self._job_id = self._word or word_for(session_id), job_id
        self._leave_queue()
        if self._has_waited:
            self._has_waited = False
            message = f"Job {job_id} is running on {node or 'its node'}."
            self._notify("ready", session_id, news, message, once_for=job_id)

    def _watch(self, limit: Limit | None) -> None:
        if self._limit_watch:
            self._limit_watch.close()
        self._limit_watch = None
        if limit and self._owner:
            look = partial(limit_now, SideLogin(self._owner.share_login, self._owner.caller))
            self._limit_watch = LimitWatch(limit, look, self._near_limit)

    def _near_limit(self, limit: Limit) -> None:
        left = format_duration(max(60, round((limit.ends_at - time.time()) / 60) * 60))
        if limit.next_job_id:
            message = f"A running cell will be interrupted. It goes on in job {limit.next_job_id}."
        elif limit.url:
            message = f"To go on in another job: {short_command('renew', limit.session_id)}"
        else:
            message = f"Job {limit.job_id} ends then, unless its time limit has been raised."
        news, once_for = f"reaches its time limit in {left}", [limit.job_id, limit.seconds]
        self._notify("time-limit", limit.session_id, news, message, once_for)

    def _ended(self, session_id: str, reason: str, message: str) -> None:
        self._watch(None)
        if not (self._has_ended or reason in _USERS_OWN_ENDINGS):
            self._notify("ended", session_id, "has ended", message, once_for=self._job_id)
        self._has_ended = True

    def _failed(self, session_id: str, news: str, failure: Failure) -> None:
        if not self._has_ended:
            self._notify("failed", session_id, news, f"{failure.what} {failure.advice}")
        self._has_ended = True

    def _ask_for_login(self, session_id: str, host: str, is_back: threading.Event) -> None:
        if is_back.wait(_LOGIN_GRACE_SECONDS):
            return
        with _logins_lock:
            teller = _told_of_login.get(host)
            if not self._needs_login() or (teller and teller._needs_login()):
                return
            _told_of_login[host] = self
        message = (
            f"{host} wants your password or code again. Run: {short_command('open', session_id)}"
        )
        self._notify("login", session_id, "needs a login", message)

    def _needs_login(self) -> bool:
        """Whether the login is still lost. With no Jupyter no event says so, but the caller can."""
        is_waiting = self._owner is None or self._owner.caller.needs_login
        return is_waiting and not self._login_is_back.is_set()

    def _withdraw_login_notice(self) -> None:
        with _logins_lock:
            for host in [host for host, teller in _told_of_login.items() if teller is self]:
                del _told_of_login[host]

    def _notify(
        self, event: str, session_id: str, news: str, message: str, once_for: object = None
    ) -> None:
        """Rings, and sends a notice: with `once_for`, only if no other process has sent it."""
        self._ring()
        if once_for and not notices.is_first_to_give([session_id, event, once_for]):
            return
        title = _plain(f"gpunb: {self._word or word_for(session_id)} {news}")
        message = _plain(message)
        self._under_way.append(in_background(desktop.show, title, message))
        if self._command:
            facts = {variables.EVENT: event, variables.SESSION: session_id}
            facts |= {variables.TITLE: title, variables.MESSAGE: message}
            self._under_way.append(in_background(self._run_command, self._command, facts))

    def _run_command(self, command: str, facts: dict[str, str]) -> None:
        fault = run_notify_command(command, facts)
        if fault and not self._command_has_failed:
            self._command_has_failed = True
            self._view.show(Notice(f"Your notify_command failed. {fault}", warning=True))
            desktop.show("gpunb: your notify_command failed", _plain(fault))


def _plain(text: str) -> str:
    """The text as one line with no token, which a quotation from a job's log might have."""
    return " ".join(re.sub(r"token=\w+", "token=...", printable(text)).split())
