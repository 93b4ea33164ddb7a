"""Serves a session on this computer's ports until it ends, and what each signal means meanwhile."""

import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from ...node import protocol
from ..errors import FAILED, tail
from ..signals import Interrupt
from ..sites.request import Forward, Request
from ..ssh.connection import Unreachable
from ..tunnel.listener import Listener
from . import addresses
from .attachment import Attachment
from .claim import Claim
from .events import Choice, Ended, Forwarded, Notice, Ready
from .session import Session

OnReady = Callable[[Ready], None]


def connect(
    claim: Claim, get: Callable[[], Session], request: Request, port: int, on_ready: OnReady
) -> int:
    """`get` starts the session or finds it. Returns the exit status."""
    with ExitStack() as stack:
        # Taken first, so that for `local` the first port is the user's and not Jupyter's.
        listener = stack.enter_context(closing(Listener(port)))
        with claim.unless_abandoned():
            session = claim.await_ready(get())
            cluster = claim.visit.cluster()
            with claim.visit.signals.allowed(), cluster.line.patiently():
                attachment = Attachment(cluster, session, request.route)
            stack.enter_context(closing(attachment))
            stay = _Stay(claim, session, attachment, listener.port)
            stay.forward(request.forwards, stack)
        listener.serve(attachment.tunnel.to_jupyter)
        addresses.remember(session.id, listener.port)
        stay.show_warnings()
        on_ready(stay.announce())
        return stay.until_it_ends()


class _Stay:
    def __init__(self, claim: Claim, session: Session, attachment: Attachment, port: int) -> None:
        self._claim = claim
        self._view = claim.visit.view
        self._signals = claim.visit.signals
        self._session = session
        self._attachment = attachment
        self._port = port
        self._forwards: list[Forwarded] = []
        self._began = time.time()
        self._said: set[str] = set()

    def forward(self, forwards: tuple[Forward, ...], stack: ExitStack) -> None:
        if forwards and not self._session.record.offers(protocol.PORT):
            self._warn("An older gpunb started this session, so it cannot forward ports.")
            return
        here = self._session.node == socket.gethostname().partition(".")[0]
        for local, port in dict.fromkeys(forwards):
            if not (here and local == port):  # we would take the very port that it needs
                listener = stack.enter_context(closing(Listener(local)))
                declined = partial(self._warn_of_port, port)
                listener.serve(partial(self._attachment.tunnel.to_port, port, declined))
                local = listener.port
            self._forwards.append(Forwarded(port, local))

    def show_warnings(self) -> None:
        for warning in self._session.record.warnings:
            self._warn(warning)

    def announce(self) -> Ready:
        session, record = self._session, self._session.record
        facts, left = record.ready or {}, record.time_left
        page = f"{facts['front_page']}?token={self._attachment.token}"
        ready = Ready(
            session=session.id,
            job_id=session.job_id,
            node=session.node,
            route=self._attachment.tunnel.link.route.name,
            url=addresses.base_url(session.id, self._port) + page,
            local_port=self._port,
            jupyter_port=facts["jupyter_port"],
            cuda_visible_devices=facts["cuda_visible_devices"],
            gpus=record.request.get("gpus") or record.request.get("gres"),
            time_limit=facts["time_limit"],
            time_left=left and max(0, round(left - (time.time() - self._began))),
            idle_timeout=record.idle_timeout,
            forwards=tuple(self._forwards),
        )
        self._view.show(ready)
        return ready

    def until_it_ends(self) -> int:
        while True:
            try:
                with self._signals.allowed():
                    return self._report_end(self._keep_connected())
            except Interrupt as interrupt:
                choice = self._choose(interrupt)
            if choice is Choice.STOP:
                self._claim.stop()
                return 0
            if choice is Choice.DETACH:
                self._claim.leave()
                return 0

    def _keep_connected(self) -> Session:
        line = self._claim.visit.cluster().line
        try:
            with line.patiently():
                while True:
                    self._attachment.tunnel.link.wait_until_lost()
                    if ended := self._attachment.mend():
                        return ended
                    if line.clear_loss():
                        self.announce()
        except Unreachable as error:
            error.advice = f"The session goes on without you.\n{self._claim.next_steps()}"
            raise

    def _choose(self, interrupt: Interrupt) -> Choice:
        if not interrupt.by_user:
            return Choice.DETACH
        if not self._view.can_ask():
            return Choice.STOP if self._claim.ours else Choice.DETACH
        try:
            with self._signals.allowed():
                return self._view.ask_what_next()
        except Interrupt as second:
            return Choice.STOP if second.by_user else Choice.DETACH

    def _report_end(self, session: Session) -> int:
        ending = session.ending
        if ending.reason == "failed":
            self._view.show(Notice(tail(self._claim.visit.cluster().log(session.id))))
        advice = None if ending.wanted else ending.advice
        self._view.show(Ended(session.id, ending.reason, ending.message, advice))
        return 0 if ending.wanted else FAILED

    def _warn_of_port(self, port: int, why: str) -> None:
        self._warn(f"Port {port} on {self._session.node} was not opened: {why}.")

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._view.show(Notice(text, warning=True))
