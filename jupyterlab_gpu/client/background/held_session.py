"""One session in the background process: what `gpunb attach` does, on a thread with no terminal."""

import logging
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from ..attach.attached_job import attach_job
from ..attach.attached_session import attach
from ..attach.notifications import Notifications
from ..attach.session_control import SessionControl
from ..attach.session_port import tell_pages_left_open
from ..cancellation import Cancellation, Cancelled, Choice, Detached
from ..control.attachments import SERVING
from ..control.background import log_file
from ..errors import Failure
from ..events import Ended, Event, LoginNeeded, Notice, Queued, Ready, Reconnecting, Starting
from ..launch.owner import SessionOwner
from ..prompter import Nobody
from ..remote.caller import Caller
from ..remote.site_login import SiteLogin
from ..sessions.choose import HasEnded
from ..sessions.find import whole_session
from ..sessions.session import Session
from ..sessions.wait import EndedEarly
from ..sites.request import Request
from ..state import held
from ..state.held import Hold
from ..sync.syncing import Syncing
from ..threads import in_background
from .bell import ring
from .held_sync import start_syncing
from .site_logins import SiteLogins

log = logging.getLogger(__name__)

# How long it may take to find out for itself that its session has ended, and to tell open pages.
_ENDING_SECONDS = 10
_LOOK_SECONDS = 0.05


class HeldSession:
    def __init__(
        self, hold: Hold, logins: SiteLogins, on_end: Callable[["HeldSession"], None]
    ) -> None:
        self.id = hold.session_id
        #: Set once it is served, or is known to need more than a moment for that.
        self.settled = threading.Event()
        self._hold = hold
        self._logins = logins
        self._on_end = on_end
        self._notifications = Notifications(self, hold.notify_command, self._ring)
        self._caller = Caller(self._notifications, Nobody(), Cancellation())
        self._caller.is_unattended, self._caller.session_id = True, self.id
        self._control = SessionControl(hold.login, self._caller, in_background=True)
        self._site: SiteLogin | None = None
        self._followers: list[queue.SimpleQueue[Event]] = []
        self._has_found_it = self._is_leaving = False
        self._syncing: Syncing | None = None
        self._changing_sync = threading.Lock()
        self._gone = threading.Event()
        self._why_gone = Failure(
            f"The background process has let go of {self.id}.",
            advice=f"Run the same command again. Its log is {log_file()}.",
        )

    def start(self) -> None:
        held.remember(self._hold)
        if not held.is_remembered(self.id):
            self._caller.warn_once(
                f"gpunb cannot write in {log_file().parent}. After a crash or a reboot, it will "
                f"not take {self.id} up again until you attach."
            )
        self._control.publish(self.id, self._hold.name)
        in_background(self._run)

    @contextmanager
    def following(self, requested: Hold, until_ready: bool) -> Iterator[Iterator[Event]]:
        """Takes up the login of a command that asks for it to be held, and yields its events.

        The events end once the session is served or, unless `until_ready`, is found or sought.
        """
        self._hold = replace(
            self._hold, login_address=requested.login_address, terminal=requested.terminal
        )
        self._hold = replace(self._hold, sync=requested.sync or self._hold.sync)
        if self._site:
            held.remember(self._hold)
            self._site.take_up(requested.login_address)
        if requested.sync:
            self._restart_sync()
        news: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self._followers.append(news)
        try:
            yield self._events(news, requested, until_ready)
        finally:
            self._followers.remove(news)

    def release_ended(self) -> None:
        """Returns once it has let go of its session, which has ended."""
        if not self._gone.wait(0 if self._caller.needs_login else _ENDING_SECONDS):
            self._caller.cancellation.request(Detached())
            self._gone.wait(_ENDING_SECONDS)

    def show(self, event: Event) -> None:
        if isinstance(event, Queued | Starting | LoginNeeded):
            self.settled.set()
        if isinstance(event, Ended):
            self._why_gone = Failure(event.message, advice=event.advice or "See 'gpunb list'.")
        if not isinstance(event, Queued | Starting):
            without_token = f"Ready on {event.node}" if isinstance(event, Ready) else event
            log.info("%s: %s", self.id, without_token)
        for news in list(self._followers):
            news.put(event)

    def _events(
        self, news: queue.SimpleQueue[Event], requested: Hold, until_ready: bool
    ) -> Iterator[Event]:
        while not (news.empty() and self._is_held(until_ready)):
            if self._gone.is_set():
                raise self._why_gone
            with suppress(queue.Empty):
                event = news.get(timeout=_LOOK_SECONDS)
                if isinstance(event, LoginNeeded):
                    raise _cannot_share(event)
                if isinstance(event, Reconnecting) and not until_ready:
                    return
                if isinstance(event, Notice | Queued | Starting):
                    yield event
        if (served := self._control.served) and until_ready:
            have = [each.port for each in served.forwards.all]
            for forward in requested.forwards:
                if forward.port not in have:
                    served.forwards.open(forward)
            yield from filter(None, [served.describe()])

    def _is_held(self, ready_too: bool) -> bool:
        if ready_too:
            return self.settled.is_set() and self._control.phase == SERVING
        return self._has_found_it and not self._caller.needs_login

    def _run(self) -> None:
        try:
            with closing(self._notifications), closing(self._control):
                try:
                    self._serve_or_report()
                finally:
                    held.forget(self.id)  # before `detach` is answered
        finally:
            self._on_end(self)
            self._gone.set()
            self.settled.set()

    def _serve_or_report(self) -> None:
        try:
            with self._logins.borrow(self._hold.login, self._caller) as self._site:
                self._site.take_up(self._hold.login_address)
                owner = SessionOwner(self._site, lambda *_: Choice.DETACH, self._notifications)
                try:
                    self._serve(owner)
                finally:
                    self._is_leaving = True
                    self._restart_sync()
        except Cancelled:
            log.info("%s: Detached", self.id)
        except (HasEnded, EndedEarly) as ended:
            ending = ended.session.ending
            self._notifications.show(Ended(self.id, ending.reason, ending.message, ended.advice))
            self._why_gone = ended
            if isinstance(ended, HasEnded) and self._hold.has_jupyter:  # while nothing held it
                self.settled.set()
                tell_pages_left_open(self._hold.port, self.id, ending.reason)
        except Failure as failure:
            log.info("%s: %s %s", self.id, failure.what, failure.evidence)
            self._why_gone = failure
            if not self._followers:
                self._notifications.report_failure(self.id, failure)

    def _serve(self, owner: SessionOwner) -> None:
        hold, get = self._hold, partial(self._find, owner)
        request = Request(hold.login.site, route=hold.route, forwards=hold.forwards)
        if not hold.has_jupyter:
            with attach_job(owner, get(), request, self._control) as job:
                self.settled.set()
                job.run()
            return
        with attach(owner, get, request, hold.port, self._control, self._keep_port) as attached:
            attached.announce()
            self._hold = replace(self._hold, forwards=())
            held.remember(self._hold)
            self.settled.set()
            attached.run()

    def _keep_port(self, port: int) -> None:
        """Saves its port, or the next process could give a queued session another's."""
        self._hold = replace(self._hold, port=port)
        held.remember(self._hold)

    def _find(self, owner: SessionOwner) -> Session:
        with self._caller.patiently():
            node = owner.login_node()
            session = whole_session(node, self.id)
        if session is None:
            what = f"{node.login.site} no longer has a record of {self.id}."
            raise Failure(what, advice="'gpunb list' shows the sessions that there are.")
        if not session.is_live:
            raise HasEnded(node, session)
        self._has_found_it = True
        self._restart_sync()
        return owner.adopt(session)

    def _restart_sync(self) -> None:
        """Restarts --sync, which needs a login: so only from finding the session to leaving it."""
        with self._changing_sync:
            if self._syncing:
                self._syncing.close()
            self._syncing = None
            if self._site and self._hold.sync and self._has_found_it and not self._is_leaving:
                notify = partial(self._notifications.report_unsent, self.id)
                self._syncing = start_syncing(self._hold.sync, self._site.share, notify)

    def _ring(self) -> None:
        ring(self._hold.terminal)


def _cannot_share(event: LoginNeeded) -> Failure:
    return Failure(
        f"The background process could not take over your login to {event.host}.",
        advice="Run the same command again. If that does not help, use 'gpunb attach'.",
    )
