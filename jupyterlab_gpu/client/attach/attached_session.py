"""Serves a session on this computer's ports, until it ends or that is cancelled."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from ..errors import Failure, tail
from ..events import Ended, Notice, Ready
from ..launch.owner import SessionOwner
from ..sessions.endings import STOPPED, Ending
from ..sessions.next_job import await_next_job, next_job_after
from ..sessions.restart import has_saved_variables, what_next
from ..sessions.session import Session
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..state import ports as remembered_ports
from .address import base_url
from .forwards import Forwards
from .pages import ENDED, RECONNECTING, SERVING, SUSPENDED, WAITING, page_state
from .renewals import Renewals
from .session_control import SessionControl
from .session_port import SessionPort
from .session_tunnel import SessionTunnel
from .side_login import SideLogin
from .starving import starved_gpus

_GOING_ON = "The session goes on in its next job."
_SAVED = "Your variables were saved, and come back if you renew the session."


@contextmanager
def attach(
    owner: SessionOwner,
    get: Callable[[], Session],
    request: Request,
    first_port: int,
    control: SessionControl,
    on_port: Callable[[int], None] = lambda _: None,
) -> Iterator["AttachedSession"]:
    """Waits for a session to be ready, and serves it until the end of the block.

    `get` has the `owner` start the session or adopt it. `request` gives the route and forwards.
    `on_port` is told which port it has taken, before any wait.
    """
    with ExitStack() as stack:
        side = SideLogin(owner.share_login, owner.caller)
        # Taken first, so that for `local` the first port is the user's and not Jupyter's.
        port = SessionPort(first_port, side.why_ended, lambda: owner.caller.needs_login)
        stack.enter_context(closing(port))
        on_port(port.number)
        with owner.cleaning_up():
            session, node = get(), owner.login_node()
            control.publish(session.id, session.record.asked.name)
            if session.record.ready or session.record.number > 1:  # so it may have open pages
                phase = RECONNECTING if session.record.ready else WAITING
                state = page_state(node.login, session, phase)
                port.pages.belong_to(session.id, session.record.secrets[0], state)
            port.hear_pages()
            renewals = Renewals(side, session.id, port.pages, node.caller.view)
            stack.enter_context(closing(renewals)).start(session)
            session = owner.await_ready(session)
            with node.caller.patiently():
                tunnel = SessionTunnel(node, session, request.route)
            stack.enter_context(closing(tunnel))
            attached = AttachedSession(owner, session, tunnel, port, renewals, request)
            stack.enter_context(closing(attached.forwards)).open_all(request.forwards)
        remembered_ports.remember(session.id, port.number)
        control.served = attached
        yield attached


def _tunnel_options(request: Request) -> list[str]:
    """The options that shaped this attachment, which the session's record does not hold."""
    ports = (f"{local}:{port}" if local != port else str(port) for local, port in request.forwards)
    options = [word for each in ports for word in ("--forward", each)]
    options += ["--route", request.route] if request.route else []
    return [*options, "--no-browser"] if request.no_browser else options


def _why_it_moves_on(ended: Session) -> str:
    if ended.record.is_withdrawn:
        return f"Another request has replaced {ended.job_in_words}."
    ending = ended.ending
    return ending.message if ending.wanted else f"{ending.message} {_GOING_ON}"


class AttachedSession:
    """A ready session that is served here. Several can run at once, each on its own thread."""

    def __init__(
        self,
        owner: SessionOwner,
        session: Session,
        tunnel: SessionTunnel,
        port: SessionPort,
        renewals: Renewals,
        request: Request,
    ) -> None:
        self._owner = owner
        self._node = owner.login_node()
        self._caller = self._node.caller
        self._view = self._caller.view
        self.session = session
        self.tunnel = tunnel
        self._port, self._pages = port.number, port.pages
        self._renewals = renewals
        self._options = _tunnel_options(request)
        self.forwards = Forwards(tunnel, lambda: self.session, on_change=port.pages.update)
        port.pages.forwards = self.forwards
        self._began = time.time()
        self._had_outage = False
        self._next: Session | None = None  # a job that the tunnel is aimed at, and has yet to reach
        tunnel.warn = self._caller.warn_once
        tunnel.on_suspension = lambda: self._pages.update(phase=SUSPENDED)
        tunnel.tell_news_to(renewals.look_soon)
        self._caller.on_needing_login = lambda it: self._pages.update(needs_login=it)
        port.tunnel = tunnel
        self._serve(session)

    @property
    def is_between_jobs(self) -> bool:
        return self._pages.are_waiting

    def announce(self) -> Ready:
        """Reports that the session is ready, after any of its warnings that are new."""
        record, ready = self.session.record, self.describe()
        for warning in filter(None, [*record.warnings, starved_gpus(record)]):
            self._caller.warn_once(warning)
        self._view.show(ready)
        return ready

    def describe(self) -> Ready:
        session = self.session
        record, facts, left = session.record, session.record.ready, session.record.time_left
        assert facts
        return Ready(
            session=session.id,
            job_id=session.job_id,
            node=session.node,
            route=self.tunnel.link.route.name,
            url=f"{base_url(session.id, self._port)}{facts.front_page}?token={self.tunnel.token}",
            local_port=self._port,
            jupyter_port=facts.jupyter_port,
            cuda_visible_devices=facts.cuda_visible_devices,
            rocr_visible_devices=facts.rocr_visible_devices,
            gpus_unnamed_by=facts.gpus_unnamed_by,
            gpus=record.asked.gpus or record.asked.gres,
            time_limit=facts.time_limit,
            time_left=left and max(0, round(left - (time.time() - self._began))),
            idle_timeout=record.description.idle_timeout,
            forwards=self.forwards.all,
            cpus=facts.cpus,
            memory=facts.memory,
        )

    def run(self) -> Ending:
        """Keeps the tunnel open until the session ends, then reports and returns why it did.

        If it is cancelled, the session and its ports stay as they are, and it can be run again.
        """
        try:
            with self._caller.patiently():
                ended = self._keep_connected()
        except Unreachable as error:
            error.advice = f"The session goes on without you.\n{self._owner.next_steps()}"
            raise
        ending = ended.ending
        if ending.reason == "failed":
            with self._caller.cancellation.allowed():
                self._view.show(Notice(tail(self._node.log(ended.record.id))))
        advice = None if ending.wanted else what_next(self._node, ended, *self._options)
        self._view.show(Ended(ended.id, ending.reason, ending.message, advice))
        self._tell_pages_of_end(ending, _SAVED if has_saved_variables(ended) else "")
        return ending

    def stop(self) -> None:
        self._owner.stop()
        self._tell_pages_of_end(STOPPED)

    def _keep_connected(self) -> Session:
        """Returns the session once its last job has ended."""
        while True:
            self.tunnel.link.wait_until_lost(self._caller.cancellation)
            self._pages.update(phase=RECONNECTING)
            self._had_outage = not self.tunnel.link.closed_at
            while ended := self.tunnel.reconnect():
                following = self._next_job_after(ended)
                if not following.is_live:
                    return following
                self._next = following
            had_loss, moved_to, self._next = self._caller.clear_loss(), self._next, None
            if moved_to:
                self._serve(moved_to)
            self._pages.update(phase=SERVING)
            if had_loss or moved_to:
                self.announce()

    def _next_job_after(self, ended: Session) -> Session:
        """Waits for it, and aims the tunnel at it. With none, it returns the ended session."""
        while (session := next_job_after(self._node, ended)).is_live:
            self._pages.update(phase=WAITING)
            self._renewals.look_soon()
            self._view.show(Notice(_why_it_moves_on(ended)))
            session = ended = await_next_job(self._node, session)
            if session.is_live:
                with suppress(Failure):  # it has ended just now
                    self.tunnel.aim_at(session)
                    return session
        return session

    def _serve(self, session: Session) -> None:
        self.session, self._began = session, time.time()
        state = page_state(self._node.login, session, SERVING)
        self._pages.belong_to(session.id, self.tunnel.token, state)
        if session.record.is_one_of_several:
            self._renewals.look_soon()

    def _tell_pages_of_end(self, ending: Ending, note: str = "") -> None:
        self._renewals.close()
        advice = f"{note} {self._node.login.fill_in(ending.advice)}".strip() or None
        words = {"reason": ending.reason, "message": ending.message, "advice": advice}
        self._pages.update(phase=ENDED, next=None, ending=words)
        if self._had_outage:
            self._pages.await_a_page_hearing_the_end()
