"""Starts or adopts one session, and leaks no job if the work fails or is cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from ..cancellation import Cancelled, Choice, LeftRunning, SentToBackground
from ..errors import Failure
from ..events import Ended, Notice
from ..remote.site_login import SiteLogin
from ..sessions.find import as_known, with_all_jobs
from ..sessions.session import Session
from ..sessions.stop import stop, stop_for_user
from ..sessions.wait import EndedEarly, StartWatcher
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..state import known, logins, projects
from ..state.known import KnownSession
from ..state.short_commands import command_for
from ..units import format_duration
from . import credentials, project_environment, submit
from .environment_check import EnvironmentCheck
from .plan import Plan, early_questions, fit_to_cluster, make_plan

if TYPE_CHECKING:
    from ..requirements.recipe import Recipe

_SUBMIT_ATTEMPTS = 5

#: Chooses for a session that is not ready, given whether its job is still queued. With None, only
#: a job that this command submitted is ended.
Decide = Callable[[Cancelled, bool], Choice | None]


class Follower(Protocol):
    """Hears of the steps in a session's start that no event reports, as notifications must."""

    def follow(self, owner: "SessionOwner") -> None: ...

    def job_is_running(self, session: Session) -> None:
        """Only for a job with no Jupyter."""

    def start_failed(self, session_id: str, failure: Failure) -> None: ...


class SessionOwner:
    """One command's hold on a session: it gets one, waits for it, and stops or leaves it."""

    def __init__(
        self, site: SiteLogin, decide: Decide = lambda *_: None, follower: Follower | None = None
    ) -> None:
        #: Whether it submitted the job itself. It never cancels any other unasked.
        self.submitted_it = False
        self.login = site.login
        #: The login node. The first call logs in.
        self.login_node = site.login_node
        #: The same login, for another thread.
        self.share_login = site.share
        self.site_login = site
        self._decide = decide
        self._choice: Choice | None = None
        self.caller = site.caller
        self._view = site.caller.view
        self._cancellation = site.caller.cancellation
        self._session_id: str | None = None
        self._check: EnvironmentCheck | None = None
        self._follower = follower
        if follower:
            follower.follow(self)

    @contextmanager
    def cleaning_up(self) -> Iterator[None]:
        """If the block fails or is cancelled, ends a job that we submitted, and no other."""
        try:
            yield
        except Cancelled as cancelled:
            self._choice = self._choice or self._decide(cancelled, False)
            if self._session_id and self._choice is Choice.BACKGROUND:
                raise SentToBackground from None
            if self._session_id and self._choice is Choice.DETACH:
                self._leave_unready()
                raise LeftRunning from None
            self._clean_up_after_cancellation()
            raise
        except Exception as error:
            self._clean_up_after_failure(error)
            raise

    def start(self, request: Request, new: bool) -> Session:
        """Submits a new session or, unless `new`, adopts an equal one that is live."""
        self.site_login.warm_ups.append(credentials.new_key)  # for its imports
        self.site_login.early_questions += early_questions(request)
        recipe = project_environment.recipe_for(request)
        with self._cancellation.allowed():
            plan = fit_to_cluster(make_plan(request, self.login_node), self.login_node())
        session = self._find_or_submit(plan, new, recipe)
        if plan.scheduler.has_queue:
            node, stop_it = self.login_node(), self._command("stop")
            self._check = EnvironmentCheck(node, plan.request, self._view, stop_it)
        return session

    def adopt(self, session: Session) -> Session:
        """Takes on a session that an earlier command started."""
        self._hold(session.id, submitted_it=False)
        known.remember(as_known(self.login_node(), session))
        return session

    def await_acceptance(self, session: Session) -> Session:
        with self._cancellation.allowed():
            watcher = StartWatcher(self.login_node(), self._view, self.submitted_it)
            session = watcher.until_accepted(session)
            if self._check and not session.record.started:
                self._check.make()
            return session

    def await_start(self, session: Session) -> Session:
        """Follows a batch job through the queue. Ctrl-C leaves it there."""
        try:
            with self.caller.patiently():
                return StartWatcher(self.login_node(), self._view, False).until_started(session)
        except Failure as failure:
            self._clean_up_after_failure(failure)
            raise

    def await_ready(self, session: Session) -> Session:
        watcher = StartWatcher(self.login_node(), self._check or self._view, self.submitted_it)
        while True:
            try:
                with self.caller.patiently():
                    session = watcher.until_ready(session)
                if self._follower and not session.has_jupyter:
                    self._follower.job_is_running(session)
                return session
            except EndedEarly as early:
                session = with_all_jobs(self.login_node(), early.session)
                if not session.is_live:  # or else another job has replaced that one
                    raise
            except Cancelled as cancelled:
                self._choice = self._decide(cancelled, not watcher.has_seen_start)
                if self._choice is not Choice.GO_ON:
                    raise
                self._choice = None

    def stop(self) -> None:
        assert self._session_id
        self._view.show(Notice(f"Stopping {self._session_id}..."))
        message = stop_for_user(self.login_node(), self._session_id)
        self._view.show(Ended(self._session_id, "stopped", message))

    def leave(self, way_back: str = "attach") -> None:
        """Leaves the session running, and says so. `way_back` is the verb that returns to it."""
        self._view.show(Notice(f"Left {self._session_id} as it is.\n{self.next_steps(way_back)}"))

    def leave_queued(self) -> None:
        """Leaves a job that is marked to end if nobody comes."""
        wait = format_duration(submit.UNATTENDED_SECONDS)
        self._view.show(Notice(f"Its job ends {wait} after it starts, unless you attach."))
        self.leave()

    def next_steps(self, way_back: str = "attach") -> str:
        return f"To get to it: {self._command(way_back)}\nTo end it:    {self._command('stop')}"

    def _find_or_submit(self, plan: Plan, new: bool, recipe: "Recipe | None") -> Session:
        """Adopts an equal session or submits one, and again if another client gets in first."""
        node = self.login_node()
        for attempt in range(_SUBMIT_ATTEMPTS):
            if attempt:
                with self._cancellation.allowed():
                    node.survey_again()
            if not new and (session := self._adopt_equal(plan, recipe)):
                return session
            if recipe and not attempt:
                before = node.survey
                plan = replace(
                    plan, request=project_environment.provide(node, plan.request, recipe)
                )
                has_taken_time = node.survey is not before
                if has_taken_time and not new and (session := self._adopt_equal(plan, recipe)):
                    return session
            if not attempt:
                plan = self._prepare(plan)
            # This cannot be cancelled, so we always know whether there is a job to end.
            session_id = submit.new_session_id(plan.request)
            self._hold(session_id, submitted_it=True)
            # Before the job is there, so that `stop` can find it whatever becomes of this command.
            known.remember(KnownSession(session_id, plan.request.name, self.login, node.survey.now))
            projects.note_session(session_id, plan.request.project, plan.request.dir)
            if record := submit.submit(node, plan, session_id, new):
                return Session(record)
            known.forget(session_id)
            self._session_id, self.submitted_it = None, False
        raise Failure(
            f"gpunb could not add a session to {node.survey.state_dir}/sessions.",
            advice="Check that you can create and rename folders there, then try again.",
        )

    def _adopt_equal(self, plan: Plan, recipe: "Recipe | None") -> Session | None:
        with self._cancellation.allowed():
            live = submit.live_sessions(self.login_node())
            if session := submit.find_equal(self.login_node(), plan, live):
                self._view.show(_found(session, plan.request))
                self._warn_of_other_timeout(session, plan.request.idle_timeout)
                self._warn_of_other_requirements(session, recipe, plan.request)
                return self.adopt(session)
            self._warn_of_same_name(live, plan.request)
        return None

    def _warn_of_same_name(self, live: list[Session], request: Request) -> None:
        wanted = (request.name or "").casefold()
        for other in live:
            if wanted and wanted == (other.record.asked.name or "").casefold():
                way_back = "open" if other.has_jupyter else "shell"
                self.caller.warn_once(
                    f"{other.id} is called {request.name} too, but asked for something else, so "
                    "this starts a second job. While both run, use their ids.\n"
                    f"For the first one, cancel this and run: gpunb {way_back} {other.id}"
                )

    def _prepare(self, plan: Plan) -> Plan:
        with self._cancellation.allowed():
            plan = submit.prepare(self.login_node(), plan)
            for notice in plan.announcement():
                self._view.show(notice)
        return plan

    def _warn_of_other_requirements(
        self, session: Session, recipe: "Recipe | None", request: Request
    ) -> None:
        if request.project and project_environment.has_changed(recipe, session.record.description):
            text = (
                "The project's requirements have changed since it was started, and it keeps the "
                f"packages that it has.\nFor the new ones, run this again after: "
                f"{command_for(self.login, 'stop', session.id)}\n"
                "For a second session that has them, add --new."
            )
            self._view.show(Notice(text, warning=True))

    def _warn_of_other_timeout(self, session: Session, wanted: int | None) -> None:
        own = session.record.description.idle_timeout
        if wanted and wanted != own:
            kept = f"an idle timeout of {format_duration(own)}" if own else "no idle timeout"
            self._view.show(Notice(f"It was started with {kept}, and that stands.", warning=True))

    def _hold(self, session_id: str, submitted_it: bool) -> None:
        self._session_id, self.submitted_it = session_id, submitted_it
        self.caller.session_id = session_id
        logins.remember(self.site_login.login)

    def _leave_unready(self) -> None:
        """Leaves the job in the queue. One that we submitted is marked to end if nobody comes."""
        assert self._session_id
        if self.submitted_it:
            with suppress(Failure):
                self.login_node().leave_unattended(self._session_id, submit.UNATTENDED_SECONDS)
                self.leave_queued()
                return
        self.leave()

    def _clean_up_after_cancellation(self) -> None:
        if self._session_id and (self.submitted_it or self._choice is Choice.STOP):
            self.stop()
        elif self._session_id:
            self.leave()
        else:
            self._view.show(Notice("Cancelled. No job was submitted."))

    def _clean_up_after_failure(self, error: Exception) -> None:
        """Leaves no job of ours behind, or else says that there may be one.

        A lost connection is no fault of the job, which keeps its place in the queue.
        """
        if self._session_id is None:
            return
        if self._follower and isinstance(error, Failure):
            self._follower.start_failed(self._session_id, error)
        if isinstance(error, EndedEarly) and error.session.is_gone:
            known.note_end(self._session_id)
            return
        if self.submitted_it and not isinstance(error, Unreachable):
            why = error.what if isinstance(error, Failure) else "gpunb itself failed."
            try:
                stop(self.login_node(), self._session_id, why)
                known.note_end(self._session_id)
                return
            except Failure:
                pass
        if isinstance(error, Failure):
            error.advice += f"\nIf its job is still there: {self._command('stop')}"

    def _command(self, verb: str) -> str:
        return command_for(self.login, verb, self._session_id or "")


def _found(session: Session, request: Request) -> Notice:
    description = session.record.description
    if description.fingerprint == request.fingerprint():
        return Notice(f"Found {session.id}, which has the same request.")
    return Notice(
        f"Found {session.id}, which began with this request and was renewed with another: "
        f"{description.summary}. For a second session, add --new."
    )
