"""A command's hold on a session, and what it owes the session if it fails or is interrupted."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import shell
from ..errors import Failure
from ..signals import Interrupt
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..units import format_duration
from . import credentials, launch, logins
from .events import Ended, Notice
from .plan import Plan, fit_to, make_plan
from .record import new_id
from .session import Session
from .stop import stop, stop_for_user
from .visit import Visit
from .wait import Wait


class Claim:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.ours = False  # whether this process submitted it
        self._view = visit.view
        self._signals = visit.signals
        self._session_id: str | None = None

    @contextmanager
    def unless_abandoned(self) -> Iterator[None]:
        """A signal or a failure in this block cancels a job of ours, and leaves anyone else's."""
        try:
            yield
        except Interrupt:
            self._cancel()
            raise
        except Exception as error:
            self._give_up(error)
            raise

    def start(self, request: Request, new: bool) -> Session:
        """A new session or, unless `new`, an equal one that is live."""
        self.visit.during_login.append(credentials.new_key)  # for its imports
        with self._signals.allowed():
            plan = make_plan(request, self.visit.cluster)
            plan = fit_to(self.visit.cluster(), plan)
        return self._find_or_submit(plan, new)

    def adopt(self, session: Session) -> Session:
        self._hold(session.id, ours=False)
        return session

    def await_acceptance(self, session: Session) -> Session:
        with self._signals.allowed():
            return Wait(self.visit.cluster(), self._view, self.ours).until_accepted(session)

    def await_ready(self, session: Session) -> Session:
        cluster = self.visit.cluster()
        with self._signals.allowed(), cluster.line.patiently():
            return Wait(cluster, self._view, self.ours).until_ready(session)

    def stop(self) -> None:
        assert self._session_id
        self._view.show(Notice(f"Stopping {self._session_id}..."))
        stop_for_user(self.visit.cluster(), self._session_id, self._signals)
        message = f"Stopped {self._session_id}. Its job has ended."
        self._view.show(Ended(self._session_id, "stopped", message))

    def leave(self, way_back: str = "attach") -> None:
        self._view.show(Notice(f"Left {self._session_id} as it is.\n{self.next_steps(way_back)}"))

    def next_steps(self, way_back: str = "attach") -> str:
        return f"To get to it: {self._command(way_back)}\nTo end it:    {self._command('stop')}"

    def _find_or_submit(self, plan: Plan, new: bool) -> Session:
        cluster = self.visit.cluster()
        for attempt in range(5):
            with self._signals.allowed():
                if attempt:
                    cluster.survey()
                if not new and (session := launch.find_equal(cluster, plan)):
                    self._view.show(Notice(f"Found {session.id}, which has the same request."))
                    self._warn_of_other_timeout(session, plan.request.idle_timeout)
                    return self.adopt(session)
                if not attempt:
                    plan = launch.prepare(cluster, plan)
                    self._show_request(plan)
            # No signal gets in here, so we always know whether there is a job to cancel.
            session_id = new_id(plan.request)
            self._hold(session_id, ours=True)
            if record := launch.submit(cluster, plan, session_id, new):
                return Session(record)
            self._session_id, self.ours = None, False
        raise Failure(
            f"gpunb could not add a session to {cluster.state_dir}/sessions.",
            advice="Check that you can create and rename folders there, then try again.",
        )

    def _warn_of_other_timeout(self, session: Session, wanted: int | None) -> None:
        own = session.record.idle_timeout
        if wanted and wanted != own:
            kept = f"an idle timeout of {format_duration(own)}" if own else "no idle timeout"
            self._view.show(Notice(f"It was started with {kept}, and that stands.", warning=True))

    def _hold(self, session_id: str, ours: bool) -> None:
        self._session_id, self.ours = session_id, ours
        self.visit.cluster().line.session_id = session_id
        logins.remember(self.visit.login)

    def _show_request(self, plan: Plan) -> None:
        request = plan.request
        how = f"Asking {plan.scheduler.title} ({request.launch})" if request.launch else None
        words = [how or "Starting with no scheduler", request.describe()]
        self._view.show(Notice(": ".join(filter(None, words))))
        if plan.picked:
            self._view.show(Notice(f"The idlest, by nvidia-smi's numbers: {plan.picked}"))
        for warning in request.warnings:
            self._view.show(Notice(warning, warning=True))

    def _cancel(self) -> None:
        if self._session_id and self.ours:
            self.stop()
        elif self._session_id:
            self.leave()
        else:
            self._view.show(Notice("Cancelled. No job was submitted."))

    def _give_up(self, error: Exception) -> None:
        """Leave no job of ours behind, or else say that there may be one.

        A lost connection is no fault of the job, which keeps its place in the queue.
        """
        if self._session_id is None:
            return
        if self.ours and not isinstance(error, Unreachable):
            why = error.what if isinstance(error, Failure) else "gpunb itself failed."
            try:
                stop(self.visit.cluster(), self._session_id, why)
                return
            except Failure:
                pass
        if isinstance(error, Failure):
            error.advice += f"\nIf its job is still there: {self._command('stop')}"

    def _command(self, verb: str) -> str:
        return shell.words(self.visit.login.command(verb, self._session_id or ""))
