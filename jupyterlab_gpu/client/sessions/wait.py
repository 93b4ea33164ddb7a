"""Follows a session from its submission until Jupyter is ready, or it is clear that it won't be."""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from ...record import files
from ...record.snapshot import LauncherState, Record
from ..errors import Failure, tail
from ..events import Notice, Queued, Starting, Submitted, View
from ..remote.login_node import LoginNode
from ..schedulers.queue import Job, State
from ..state.short_commands import command_for
from .damage import check_usable, damaged_file
from .endings import NEVER_RUN, has_run
from .find import observe_one
from .refusals import never_starts, rejected
from .restart import what_next
from .session import Session, scheduler_of
from .stop import await_end

# A question that is under way would keep us from seeing at once that Jupyter is ready.
_USUAL_START_SECONDS = 5
# A launcher's first try gives up sooner than this, unless its job is held.
_FIRST_TRY_SECONDS = 10
# A scheduler's first guess at why a job waits is corrected by its next pass. A batch job's
# submission brings that about, and any other job waits for the periodic one.
_BATCH_PASS_SECONDS, _PERIODIC_PASS_SECONDS = 8, 70


def query_interval(waited: float) -> float:
    """The seconds until the scheduler is next asked, which grow with the wait.

    Sites limit how often it may be asked, and a job's start shows in its folder anyway.
    """
    return min(max(waited / 2, 1.5), 40)


def queued(node: LoginNode, session: Session) -> Queued:
    """Why the job waits, and since when."""
    record, job = session.record, session.job
    scheduler = scheduler_of(record)
    if job:
        reason = scheduler.explain_wait(job, node.ask).waiting_for
    elif session.answered:
        reason = f"waiting for {scheduler.title} to take the job"
    else:
        reason = f"{scheduler.title} is not answering just now"
    start = job.expected_start if job else None
    starts_in = start - record.read_at if start and start > record.read_at else None
    return Queued(session.id, session.job_id, reason, record.read_at - record.created, starts_in)


def suspended(session: Session) -> str:
    return f"Job {session.job_id} is suspended: {session.suspension}."


class EndedEarly(Failure):
    """The job ended before it was ready, which for a batch job need not be a failure."""

    def __init__(self, session: Session, what: str, advice: str, evidence: str = "") -> None:
        super().__init__(what, evidence=evidence, advice=advice)
        self.session = session


class StartWatcher:
    """Reports each step of a session's start, and raises a Failure if it goes wrong."""

    def __init__(self, node: LoginNode, view: View, is_new: bool) -> None:
        """`is_new` says that this command submitted the job, and so has yet to report that."""
        self._node = node
        self._view = view
        self._is_new = is_new
        self._accepted = not is_new
        self._first_try_ends = time.monotonic() + _FIRST_TRY_SECONDS
        self._warned_of: set[str] = set()
        self._doubted_since: float | None = None
        self.has_seen_start = False

    def until_ready(self, session: Session) -> Session:
        def is_ready(now: Session) -> bool:
            check_usable(self._node, now.record)
            return now.record.ready is not None and not now.suspension

        self._report_suspension(session)
        return self._until(session, is_ready)

    def until_accepted(self, session: Session) -> Session:
        """Waits until the scheduler has taken the job, and has not said that it can never start."""

        def is_settled(now: Session) -> bool:
            return self._accepted and not (now.job and now.job.doubtful and not now.record.started)

        try:
            return self._until(session, is_settled)
        except EndedEarly as early:
            if early.session.exit_status is None:
                raise
            self._accept(early.session)  # a batch job can be that quick
            return early.session

    def until_started(self, session: Session) -> Session:
        """Waits until the job is on its node, or has ended without."""
        try:
            return self._until(session, lambda now: now.record.started is not None)
        except EndedEarly as early:
            return early.session

    def _until(self, session: Session, done: Callable[[Session], bool]) -> Session:
        """Watches the session's folder, and now and then asks the scheduler, until it is `done`."""
        began = time.monotonic()
        next_query = began + query_interval(0)
        asked_at_exit, seen_starting = None, False
        while True:
            record = session.record
            if record.is_damaged:
                raise damaged_file(self._node, record.id, files.DESCRIPTION)
            if record.started or not record.description.has_scheduler:
                self._report_start(session)
            if record.is_finishing:
                raise self._never_ready(record)
            if done(session):
                return session
            now = time.monotonic()
            if record.started and not seen_starting:
                seen_starting, next_query = True, max(next_query, now + _USUAL_START_SECONDS)
            if now >= next_query or record.launcher_exit != asked_at_exit:
                session = self._query(record)
                next_query = now + query_interval(now - began)
                asked_at_exit = record.launcher_exit
                if done(session):
                    return session
            # Look often when the wait is about to end, and spare the file server when it is not.
            pause = 0.05 if now - began < 30 else 0.25 if record.started else 1
            changed = self._node.await_change(record, next_query - time.monotonic(), pause)
            session = replace(session, record=changed)

    def _query(self, record: Record) -> Session:
        """Asks the scheduler about the job, and reports what it says."""
        session = observe_one(self._node, record)
        may_not_last = record.is_on_first_try and time.monotonic() < self._first_try_ends
        if may_not_last and session.job and session.state is State.QUEUED:
            session = replace(session, job=None)
        # A scheduler may list a job that it rejects, as failed.
        if session.job and session.state is not State.ENDED:
            self._accept(session)
        elif not (self._accepted or has_run(record)):
            if record.launcher_exit:
                self._raise_if_rejected(record)
            elif record.launcher_exit is None and record.launcher_state is LauncherState.ALIVE:
                session = replace(session, job=None)  # the launcher has yet to say
        if session.state is State.ENDED:
            raise self._never_ready(record)
        if session.suspension:
            self._report_suspension(session)
        elif record.started or session.state is State.RUNNING:
            self._report_start(session)
        else:
            self._report_queue(session)
        return session

    def _accept(self, session: Session) -> None:
        if not self._accepted and session.job_id:
            self._view.show(Submitted(session.id, session.job_id))
            self._accepted = True
        record = session.record
        # A launcher that stays with its job goes on to print how that ended.
        if (
            self._is_new
            and self._accepted
            and (record.launcher_exit == 0 or not record.is_finishing)
        ):
            self._report_remarks(record)

    def _report_remarks(self, record: Record) -> None:
        """Shows what the submit command has printed beyond its usual lines."""
        usual = scheduler_of(record).usual_submit_lines
        whole_lines = record.launcher_log.split("\n")[: None if record.launcher_exit == 0 else -1]
        for line in filter(None, map(str.strip, whole_lines)):
            if not re.fullmatch(usual, line):
                self._warn(line)

    def _report_suspension(self, session: Session) -> None:
        if session.suspension:
            self._warn(f"{suspended(session)} Waiting for it to resume.")

    def _warn(self, text: str) -> None:
        if text not in self._warned_of:
            self._warned_of.add(text)
            self._view.show(Notice(text, warning=True))

    def _report_start(self, session: Session) -> None:
        self._accept(session)
        record, self.has_seen_start = session.record, True
        if session.suspension:
            return
        if self._is_new or not record.ready:
            step = "waiting for Jupyter" if record.is_activated else "loading the environment"
            where = session.node or (None if session.job else self._node.survey.host)
            self._view.show(Starting(session.id, session.job_id, where, step))

    def _report_queue(self, session: Session) -> None:
        record, job = session.record, session.job
        if job and (session.can_never_start or self._has_outlasted_doubt(record, job)):
            raise never_starts(self._node, record, job)
        self._view.show(queued(self._node, session))

    def _has_outlasted_doubt(self, record: Record, job: Job) -> bool:
        """Whether a first guess at its reason has stood through one of the scheduler's passes."""
        now = time.monotonic()
        if not job.doubtful or self._doubted_since is None:
            self._doubted_since = now if job.doubtful else None
            return False
        is_batch = record.asked.launch == scheduler_of(record).batch_launcher
        seconds = _BATCH_PASS_SECONDS if is_batch else _PERIODIC_PASS_SECONDS
        return now - self._doubted_since > seconds

    def _raise_if_rejected(self, record: Record) -> None:
        # A job that ran and failed, with its files still on their way, has printed nothing.
        if words := tail(self._node.log(record.id)):
            raise rejected(self._node, record, words)

    def _never_ready(self, record: Record) -> Failure:
        """Waits for the job to go, and says why it did."""
        node, login = self._node, self._node.login
        ended = await_end(node, record)
        if not self._accepted and ended.record.launcher_exit == 0:
            self._accept(ended)  # it came and went before the first look
        ending = ended.ending
        if ending.reason == "stopped":
            what = f"The session was stopped{'' if record.ready else ' before it was ready'}."
            return EndedEarly(ended, what, what_next(node, ended))
        advice, evidence = [what_next(node, ended)], tail(node.log(record.id))
        is_unexplained = ending.reason == "failed" and not (
            ended.record.started or ended.record.problem or ended.record.stop_request
        )
        if (ending.guessed or is_unexplained) and ending.exit_status is None:
            node.check_writable(node.folder(record.id))  # a job on a full disk cannot say so
            is_explained = ended.job and ended.job.ending in NEVER_RUN
            if not (ended.record.started or record.description.missing_folder or is_explained):
                unseen = f"If the nodes cannot see {node.survey.state_dir}, or cannot write there,"
                advice = [f"{unseen} set the site's state_dir."]
        if evidence:
            advice.append(f"The whole log: {command_for(login, 'logs', record.session_id)}")
        return EndedEarly(ended, ending.message, "\n".join(advice), evidence)
