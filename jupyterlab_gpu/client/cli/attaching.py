"""Attaches a session to this computer: in this command, or by handing it to the background."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ..attach.attached_session import attach
from ..attach.notifications import Notifications
from ..attach.session_control import SessionControl
from ..attach.session_port import SessionPort, tell_pages_left_open
from ..background import requests
from ..cancellation import Choice, Detached, SentToBackground
from ..control.attachments import RECONNECTING, SERVING, WAITING, attachments
from ..errors import FAILED, Failure
from ..events import Event, Notice, View
from ..launch.owner import SessionOwner
from ..remote.caller import Caller
from ..sessions.choose import HasEnded
from ..sessions.session import Session
from ..sites.request import LoginSettings, Request
from ..state import held, ports
from ..state.held import HeldSync, Hold
from ..state.short_commands import short_command
from .browser import open_in_browser
from .event_text import SYNC_HAS_ENDED
from .invocation import Invocation
from .output import ring
from .signal_choice import SignalChoice
from .signals import Interrupt

if TYPE_CHECKING:
    from ..sync.push import Pushed

_HINT = "Ctrl-C stops it, or sends it to the background. A closed terminal leaves it running."
_WHAT_IT_DOES = {
    SERVING: "stays connected",
    WAITING: "waits for its job",
    RECONNECTING: "will be reconnected",
}


@contextmanager
def attaching(
    run: Invocation,
    login: LoginSettings,
    request: Request,
    in_background: bool = False,
    asks: bool = True,
) -> Iterator["Attacher"]:
    """Gives an Attacher with its login. With `asks`, Ctrl-C asks what to do with the job."""
    run.catch_signals()
    signals = SignalChoice(run, offers_background=True, wants_background=in_background, asks=asks)
    notifications = Notifications(run.view, request.notify_command, ring)
    with run.site_login(login) as site_login, closing(notifications):
        site_login.caller.view = notifications
        owner = SessionOwner(site_login, signals.before_ready, notifications)
        with closing(Attacher(run, owner, signals, request)) as attacher:
            yield attacher


def first_port(session_id: str, request: Request, is_given: bool = False) -> int:
    """The port to try first: the session's old one, which revives open tabs, unless `is_given`."""
    return request.port if is_given else next(iter(ports.remembered(session_id)), request.port)


def report_ended(run: Invocation, ended: HasEnded) -> int:
    """Tells the user, and any tab that is still open on the session. Returns the exit status."""
    run.view.fail(ended)
    for port in ports.remembered(ended.session.id)[-1:]:
        tell_pages_left_open(port, ended.session.id, ended.session.ending.reason)
    return ended.status


class Attacher:
    """Attaches one session. A method's `get` is what has the `owner` start it or adopt it."""

    def __init__(
        self, run: Invocation, owner: SessionOwner, signals: SignalChoice, request: Request
    ) -> None:
        self.owner = owner
        self._run = run
        self._signals = signals
        self._request = request
        self._session: Session | None = None
        self._sync: HeldSync | None = None
        self._syncing = ExitStack()

    def keep_pushing(self, first: "Pushed") -> None:
        """Sends the project's files as they are saved: here, or else in the background process."""
        from ..sync.sides import Place  # these are slow, and of no use outside a project
        from ..sync.syncing import Syncing
        from .sync_lines import SyncLines

        place, view = Place.of(self._request), self._run.view
        assert place
        project = place.project
        self._sync = HeldSync(str(project.root), project.ignore, place.dir, place.python)
        view.show(Notice("Files are sent as you save them."))
        syncing = Syncing(self.owner.share_login, place, SyncLines(view, project), first)
        self._syncing.callback(syncing.close)

    def close(self) -> None:
        self._syncing.close()

    def attach(self, get: Callable[[], Session], port: int) -> int:
        """Returns the exit status, once the session is left or the background process has it."""
        if not self._signals.wants_background:
            return self._in_foreground(get, port)
        self._in_background(get, port)
        return 0

    def _in_foreground(self, get: Callable[[], Session], port: int) -> int:
        """Keeps it attached, and acts on signals. Returns the exit status once it is left."""
        owner, request = self.owner, self._request
        self._run.view.ready_hint = _HINT
        with (
            self._or_queued_in_background(port),
            closing(SessionControl(owner.login, owner.caller)) as control,
            attach(owner, lambda: self._remember(get()), request, port, control) as attached,
        ):
            ready = attached.announce()
            self._mention_background(ready.session)
            if not request.no_browser:
                open_in_browser(self._run.view, control.redirect_page)
            choice = Choice.GO_ON
            while choice is Choice.GO_ON:
                try:
                    return 0 if attached.run().wanted else FAILED
                except Detached:
                    choice = Choice.DETACH
                except Interrupt as interrupt:
                    is_queued = attached.is_between_jobs
                    choice = self._signals.when_ready(interrupt, owner.submitted_it, is_queued)
            if choice is Choice.STOP:
                attached.stop()
            elif choice is Choice.DETACH:
                owner.leave_queued() if attached.is_between_jobs else owner.leave()
            if choice is Choice.DETACH and self._sync:
                self._run.view.show(Notice(SYNC_HAS_ENDED))
            self._request = replace(request, forwards=tuple(attached.forwards.as_settings()))
            phase = control.phase
        if choice is Choice.BACKGROUND:  # now that its ports are free
            self._hand_over_or_leave(ready.local_port, phase)
        return 0

    def _in_background(self, get: Callable[[], Session], port: int) -> None:
        """Returns once the background process serves it."""
        # If it cannot start, that must show before a job is queued.
        with requests.kept_running(), self._or_queued_in_background(port), self.owner.cleaning_up():
            # Held meanwhile, so that for `local` the first port is the user's and not Jupyter's.
            with closing(SessionPort(port, lambda _: None)):
                session = self._remember(self.owner.await_ready(self._remember(get())))
            if why := _why_on_another_port(session.id, port):
                self._run.view.show(Notice(why))
            self._hand_over(port, self.owner.caller.view, until_ready=True)
        if not self._request.no_browser:
            open_in_browser(self._run.view, self._page_from_background)
        self._say_it_is_held(SERVING)

    def _hand_over(self, port: int, view: View, until_ready: bool) -> None:
        session, request, node = self._session, self._request, self.owner.login_node()
        assert session
        self._syncing.close()
        hold = Hold(
            session_id=session.id,
            name=session.record.asked.name,
            login=node.login,
            has_jupyter=session.has_jupyter,
            port=port,
            route=request.route,
            forwards=request.forwards,
            login_address=node.connection.address,
            notify_command=request.notify_command,
            terminal=_terminal(),
            sync=self._sync,
        )
        with self._run.cancellation.allowed():
            requests.hold(hold, view, until_ready)

    def _say_it_is_held(self, phase: str) -> None:
        assert self._session
        name = self._session.id
        open_it, stop_it = (short_command(verb, name) for verb in ("open", "stop"))
        lines = [f"{name} {_WHAT_IT_DOES[phase]} in the background."]
        lines += ["Files are still sent as you save them."] if self._sync else []
        lines += [f"To open it: {open_it}", f"To end it:  {stop_it}"]
        self._run.view.show(Notice("\n".join(lines)))

    def _mention_background(self, session_id: str) -> None:
        if held.is_remembered(session_id):
            way = f"This needs no terminal: {short_command('open', session_id)}"
            self._run.view.show(
                Notice(f"The background process has it too, on another port. {way}")
            )

    def _remember(self, session: Session) -> Session:
        self._session = session
        return session

    @contextmanager
    def _or_queued_in_background(self, port: int) -> Iterator[None]:
        try:
            yield
        except SentToBackground:
            self._hand_over_or_leave(port, WAITING)
            raise

    def _hand_over_or_leave(self, port: int, phase: str) -> None:
        """Hands it to the background process. If that fails, the job is left running."""
        try:
            self._hand_over(port, _NewWarnings(self.owner.caller), until_ready=phase == SERVING)
        except Failure as failure:
            failure.advice += f"\nThe session goes on without you.\n{self.owner.next_steps()}"
            raise
        self._say_it_is_held(phase)

    def _page_from_background(self) -> str:
        assert self._session
        for each in attachments():
            if each.session == self._session.id:
                return str(each.ask("page")["address"])
        raise OSError("the background process has let go of it")


class _NewWarnings:
    """A View that shows only new warnings, as the background process repeats the other events."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def show(self, event: Event) -> None:
        if isinstance(event, Notice) and event.warning:
            self._caller.warn_once(event.text)


def _why_on_another_port(session_id: str, wanted: int) -> str | None:
    """Says why the background process will not use the `wanted` port, if it will not."""
    if hold := held.with_id(session_id):
        way = f"For another, first run: {short_command('detach', session_id)}"
        has_other = hold.has_jupyter and hold.port != wanted
        return f"The background process has it on port {hold.port}. {way}" if has_other else None
    for each in attachments():
        if each.session == session_id and each.url:
            asks = "" if each.phase == SERVING else ", and may be asking for your code there"
            return f"A gpunb in another terminal has its usual address{asks}. This gets another."
    return None


def _terminal() -> str | None:
    with suppress(OSError):
        if sys.platform != "win32":
            return os.ttyname(sys.stderr.fileno())
    return None
