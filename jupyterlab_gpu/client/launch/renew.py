"""Queues a session's next job."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ...record import files
from ...record.contents import Description, record_id_of
from ...record.snapshot import LauncherState, Record
from ..cancellation import Cancelled
from ..errors import Failure, bad_input
from ..events import Notice
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..sessions.find import whole_session
from ..sessions.session import Session, description_to_repeat
from ..sessions.stop import stop, withdraw
from ..sessions.wait import EndedEarly, StartWatcher
from ..sites.request import Request
from ..ssh.connection import Unreachable
from . import credentials, project_environment, submit
from .plan import Plan, fit_to_cluster, make_plan

_ATTEMPTS = 3


@dataclass(frozen=True)
class Renewal:
    job: Session  # the next one
    running: Session | None  # the one that it follows, unless that has ended
    is_new: bool  # False if just such a job was queued already
    keeps_token: bool


def renew(
    node: LoginNode, session_id: str, request_after: Callable[[Description], Request], now: bool
) -> Renewal:
    """Returns once the scheduler has the job. `request_after` makes its request from the last.

    A job that is queued already is kept if it is the same, and otherwise gives way.
    """
    for _ in range(_ATTEMPTS):  # again if the session has changed under us
        with node.caller.cancellation.allowed():
            renewer = _Renewer(node, session_id, now)
            plan = renewer.plan(request_after)
            if renewal := renewer.same_as_queued(plan):
                return renewal
            plan = renewer.prepare(plan)
        if renewal := renewer.submit(plan):
            return renewal
    raise Failure(
        f"gpunb could not add a job to {session_id}.",
        advice=f"Check that you can create folders in {node.survey.state_dir}/sessions.",
    )


class _Renewer:
    """One attempt, from one look at the session."""

    def __init__(self, node: LoginNode, session_id: str, now: bool) -> None:
        session = whole_session(node, session_id)
        if session is None or not session.record.is_readable:
            raise Failure(f"The record of {session_id} has gone.", advice="Start a new session.")
        self._node, self._session, self._now = node, session, now
        live = [job for job in session.all_jobs if job.is_live]
        self._running = next((job for job in live if job.record.ready), None)
        self._waiting = [job for job in live if job is not self._running]
        self._token = next((job.record.secrets[0] for job in live), "")
        self._check_can_renew(live)

    def plan(self, request_after: Callable[[Description], Request]) -> Plan:
        last = self._waiting[-1] if self._waiting else self._session
        request = request_after(description_to_repeat(last.record))
        plan = fit_to_cluster(make_plan(request, lambda: self._node), self._node)
        after = self._running.job_id if self._running and not self._now else None
        return replace(plan, after=after)

    def same_as_queued(self, plan: Plan) -> Renewal | None:
        for job in self._waiting:
            record, description = job.record, job.record.description
            is_submitted = job.job or record.launcher_state is LauncherState.ALIVE
            is_as_soon = description.at_once or not (self._now and self._running)
            is_equal = description.fingerprint == plan.request.fingerprint()
            if is_submitted and is_as_soon and is_equal:
                return Renewal(job, self._running, is_new=False, keeps_token=True)
        return None

    def prepare(self, plan: Plan) -> Plan:
        """Readies the submission. It checks first, since a job that is replaced loses its place."""
        node = self._node
        project_environment.check_still_there(node, plan.request)
        if self._waiting:
            refusal = plan.scheduler.refusal(plan.request.resources, node.survey.user, node.ask)
            if refusal:
                kept = f"Job {self._waiting[-1].job_id} keeps its place."
                if not refusal.is_certain:
                    cancel = node.login.command_line("renew", self._session.id, "--cancel")
                    kept += f" To try all the same, cancel that one first: {cancel}"
                raise Failure(refusal.reason, advice=f"{refusal.advice}\n{kept}")
        plan = submit.prepare(node, plan)
        for notice in plan.announcement():
            node.caller.view.show(notice)
        return plan

    def submit(self, plan: Plan) -> Renewal | None:
        """Submits the job. None if the session has just been renewed, moved or lost its job."""
        node, session = self._node, self._session
        if any(node.read(job.record.id).ready for job in self._waiting):
            return None
        record_id = record_id_of(session.id, session.all_jobs[-1].record.number + 1)
        command, unset = submit.launch_command(plan, record_id), plan.scheduler.unset_variables
        # The folder comes before a queued job goes, so that the session never seems to have ended.
        record = node.create(
            record_id,
            self._files(plan, record_id),
            None,
            () if self._waiting else command,
            unset,
            follows=[job.record.id for job in (session, *self._waiting)],
        )
        if record is None:
            return None
        try:
            for job in self._waiting:
                withdraw(node, job.record.id)
                node.caller.view.show(Notice(f"Cancelled {job.job_in_words}, which this replaces."))
            record = node.launch(record_id, command, unset) if self._waiting else record
            job = self._accepted(record)
        except Cancelled:
            withdraw(node, record_id)
            node.caller.view.show(Notice("Cancelled. No job is queued."))
            raise
        except Failure as failure:
            if isinstance(failure, EndedEarly) and plan.after and self._has_just_ended():
                withdraw(node, record_id)  # a scheduler may drop a job that follows one it forgot
                return None
            self._give_up(record_id, failure)
            raise
        return Renewal(job, self._running, is_new=True, keeps_token=bool(self._token))

    def _check_can_renew(self, live: list[Session]) -> None:
        session, running = self._session, self._running
        again = self._node.login.command_line("renew", session.id)
        if any(job.state is State.UNKNOWN for job in session.all_jobs):
            raise Failure("The scheduler is not answering.", advice=f"Try again later: {again}")
        if live and live[0].record.number == 1 and not running:
            raise Failure(
                f"The first job of {session.id} is not ready yet, so there is nothing to renew.",
                advice="Wait for it. To change its request, stop it and connect again.",
            )
        ready = running.record.ready if running else None
        if ready and self._now and not ready.hands_over:
            raise Failure(
                f"An older gpunb started {session.id}, so it cannot move while it runs.",
                advice=f"Leave --now out. Or stop it, and then run: {again}",
            )
        if running and not (self._now or session.record.description.has_scheduler):
            raise bad_input(
                f"{session.id} has no time limit, so no job can follow it.",
                advice="Add --now to move it to other GPUs.",
            )

    def _files(self, plan: Plan, record_id: str) -> dict[str, bytes]:
        earlier = (job.record.description.previous for job in self._waiting)
        previous = self._running.record.id if self._running else next(earlier, None)
        description = submit.describe(plan, record_id, self._node.survey)
        description = description._replace(previous=previous, at_once=plan.after is None)
        contents = submit.first_files(plan, description, self._token or credentials.new_token())
        return contents | {files.UNATTENDED: str(submit.UNATTENDED_SECONDS).encode()}

    def _accepted(self, record: Record) -> Session:
        with self._node.caller.cancellation.allowed():
            watcher = StartWatcher(self._node, self._node.caller.view, is_new=True)
            return watcher.until_accepted(Session(record))

    def _has_just_ended(self) -> bool:
        """Whether the job that was running has ended, and not because the user ended it."""
        record = self._node.read(self._running.record.id) if self._running else None
        return bool(record and record.is_finishing and not record.ends_session)

    def _give_up(self, record_id: str, failure: Failure) -> None:
        """Ends the new job after a failure, unless that was only a lost connection."""
        login = self._node.login
        if isinstance(failure, Unreachable):
            failure.advice += f"\nThe next job may be queued. See: {login.command_line('list')}"
            return
        with suppress(Failure):
            stop(self._node, record_id, failure.what)
        if isinstance(failure, EndedEarly):
            failure.advice = f"The whole log: {login.command_line('logs', self._session.id)}"
        if self._running and not self._node.read(self._running.record.id).is_finishing:
            failure.advice += f"\nJob {self._running.job_id} goes on, with none queued after it."
