"""`gpunb connect` from login to the end, and what each signal means on the way."""

from collections.abc import Callable
from contextlib import closing

from .. import shell
from ..errors import CANCELLED, FAILED, Failure, tail
from ..schedulers.scheduler import State
from ..signals import Interrupt, Signals
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..tunnel.listener import Listener
from . import launch, logins
from .attachment import Attachment
from .events import Choice, Ended, Notice, Ready, View
from .plan import Plan, check_scheduler, make_plan
from .record import new_id
from .session import Session
from .stop import await_end, stop, stop_for_user
from .visit import Visit
from .wait import Wait


class Connect:
    def __init__(self, visit: Visit, view: View, signals: Signals) -> None:
        self._visit = visit
        self._view = view
        self._signals = signals
        self._session_id: str | None = None
        self._ours = False  # whether this process submitted it

    def run(self, request: Request, new: bool, on_ready: Callable[[Ready], None]) -> int:
        """The exit status."""
        # Taken first, so that for `local` the first port is the user's and not Jupyter's.
        with closing(Listener(request.port)) as listener:
            try:
                session, attachment = self._get_ready(request, new, listener)
            except Interrupt:
                return self._cancel()
            except Exception as error:
                self._give_up(error)
                raise
            with closing(attachment):
                ready = attachment.ready()
                self._view.show(ready)
                on_ready(ready)
                return self._stay(session, attachment)

    def _get_ready(
        self, request: Request, new: bool, listener: Listener
    ) -> tuple[Session, Attachment]:
        with self._signals.allowed():
            plan = make_plan(request, self._visit.cluster)
            cluster = self._visit.cluster()
            check_scheduler(plan, cluster)
        session = self._find_or_submit(plan, new)
        logins.remember(self._visit.login)
        with self._signals.allowed():
            session = Wait(cluster, self._view, announce=self._ours).until_ready(session)
            for warning in session.record.warnings:
                self._view.show(Notice(warning, warning=True))
            return session, Attachment(cluster, session, listener)

    def _find_or_submit(self, plan: Plan, new: bool) -> Session:
        cluster = self._visit.cluster()
        for attempt in range(5):
            with self._signals.allowed():
                if attempt:
                    cluster.survey()
                if not new and (session := launch.find_equal(cluster, plan)):
                    self._session_id = session.id
                    self._view.show(Notice(f"Found {session.id}, which has the same request."))
                    return session
                if not attempt:
                    launch.prepare(cluster, plan)
                    self._show_request(plan)
            # No signal gets in here, so we always know whether there is a job to cancel.
            self._session_id, self._ours = new_id(plan.request), True
            if record := launch.submit(cluster, plan, self._session_id, new):
                return Session(record)
            self._session_id, self._ours = None, False
        raise Failure(
            f"gpunb could not add a session to {cluster.state_dir}/sessions.",
            advice="Check that you can create and rename folders there, then try again.",
        )

    def _show_request(self, plan: Plan) -> None:
        request = plan.request
        how = f"Asking {plan.scheduler.title} ({request.launch})" if request.launch else None
        words = [how or "Starting with no scheduler", request.describe()]
        self._view.show(Notice(": ".join(filter(None, words))))
        for warning in request.warnings:
            self._view.show(Notice(warning, warning=True))

    def _cancel(self) -> int:
        if self._session_id and self._ours:
            self._stop(self._session_id)
        elif self._session_id:
            self._detach(self._session_id)
        else:
            self._view.show(Notice("Cancelled. No job was submitted."))
        return CANCELLED

    def _give_up(self, error: Exception) -> None:
        """Leave no job of ours behind, or else say that there may be one.

        A lost connection is no fault of the job, which keeps its place in the queue.
        """
        if self._session_id is None:
            return
        if isinstance(error, Unreachable):
            logins.remember(self._visit.login)
        elif self._ours:
            why = error.what if isinstance(error, Failure) else "gpunb itself failed."
            try:
                stop(self._visit.cluster(), self._session_id, why)
                return
            except Failure:
                logins.remember(self._visit.login)
        if isinstance(error, Failure):
            error.advice += f"\nIf its job is still there: {self._stop_command(self._session_id)}"

    def _stay(self, session: Session, attachment: Attachment) -> int:
        while True:
            try:
                with self._signals.allowed():
                    attachment.wait_until_lost()
                    return self._report_end(session)
            except Interrupt as interrupt:
                choice = self._choose(interrupt)
            if choice is Choice.STOP:
                self._stop(session.id)
                return 0
            if choice is Choice.DETACH:
                self._detach(session.id)
                return 0

    def _choose(self, interrupt: Interrupt) -> Choice:
        if not interrupt.by_user:
            return Choice.DETACH
        if not self._view.can_ask():
            return Choice.STOP if self._ours else Choice.DETACH
        try:
            with self._signals.allowed():
                return self._view.ask_what_next()
        except Interrupt as second:
            return Choice.STOP if second.by_user else Choice.DETACH

    def _report_end(self, session: Session) -> int:
        cluster = self._visit.cluster()
        still_there = (
            "Run the same command to get back to it, or give its GPUs back: "
            + self._stop_command(session.id)
        )
        try:
            session = await_end(cluster, session.record)
        except Unreachable as error:
            error.advice = f"The session goes on without you. {still_there}"
            raise
        if session.state is not State.ENDED and session.record.ended is None:
            raise Failure(
                f"{session.id} no longer answers, and its job is {session.state.value}.",
                evidence=cluster.connection.complaints(),
                advice=still_there,
            )
        ending = session.ending
        if ending.reason == "failed":
            self._view.show(Notice(tail(cluster.log(session.id))))
        advice = None if ending.wanted else ending.advice
        self._view.show(Ended(session.id, ending.reason, ending.message, advice))
        return 0 if ending.wanted else FAILED

    def _stop(self, session_id: str) -> None:
        self._view.show(Notice(f"Stopping {session_id}..."))
        stop_for_user(self._visit.cluster(), session_id, self._signals)
        self._view.show(Ended(session_id, "stopped", f"Stopped {session_id}. Its job has ended."))

    def _detach(self, session_id: str) -> None:
        self._view.show(
            Notice(
                f"Left {session_id} as it is. The same command finds it again. To end it: "
                + self._stop_command(session_id)
            )
        )

    def _stop_command(self, session_id: str) -> str:
        return shell.words(self._visit.login.command("stop", session_id))
