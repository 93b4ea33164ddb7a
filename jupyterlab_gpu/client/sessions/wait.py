"""Follows a session from its submission until Jupyter is ready, or it is clear that it won't be."""

import time
from collections.abc import Callable
from dataclasses import replace

from .. import shell
from ..errors import Failure, tail
from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import Job, State
from .cluster import Cluster
from .events import Queued, Starting, Submitted, View
from .find import observe_one
from .record import Record
from .session import Session
from .stop import await_end

# A question that is under way would keep us from seeing at once that Jupyter is ready.
_USUAL_START_SECONDS = 5
# qrsh gives up sooner than this, unless its job is held.
_FIRST_TRY_SECONDS = 10


def query_interval(waited: float) -> float:
    """Sites limit how often a scheduler may be asked. A job's start shows in its folder anyway."""
    return min(max(waited / 2, 1.5), 40)


def never_starts(cluster: Cluster, record: Record, job: Job) -> Failure:
    return Failure(
        f"Job {job.id} can never start: {job.waiting_for}.",
        evidence=_offers(cluster, record),
        advice="Change the request, or mend what it names, and try again.",
    )


def _offers(cluster: Cluster, record: Record) -> str:
    offers = SCHEDULERS[record.scheduler].offers(cluster.ask)
    return f"This cluster offers:\n{offers}" if offers else ""


class _EndedEarly(Failure):
    session: Session


class Wait:
    def __init__(self, cluster: Cluster, view: View, announce: bool) -> None:
        """`announce` is for a job that this command submitted."""
        self._cluster = cluster
        self._view = view
        self._announce = announce
        self._accepted = not announce
        self._first_try_ends = time.monotonic() + _FIRST_TRY_SECONDS

    def until_ready(self, session: Session) -> Session:
        return self._until(session, lambda now: now.record.ready is not None)

    def until_accepted(self, session: Session) -> Session:
        """Until the scheduler has taken the job, and has not said that it can never start."""
        try:
            return self._until(session, lambda _: self._accepted)
        except _EndedEarly as early:
            if early.session.exit_status is None:
                raise
            self._accept(early.session)  # a batch job can be that quick
            return early.session

    def _until(self, session: Session, done: Callable[[Session], bool]) -> Session:
        began = time.monotonic()
        next_query = began + query_interval(0)
        asked_at_exit, seen_starting = None, False
        while True:
            record = session.record
            if record.started or record.scheduler == "none":
                self._report_start(session)
            if record.finishing:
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
            changed = self._cluster.await_change(record, next_query - time.monotonic(), pause)
            session = replace(session, record=changed)

    def _query(self, record: Record) -> Session:
        session = observe_one(self._cluster, record)
        may_not_last = record.is_on_first_try and time.monotonic() < self._first_try_ends
        if may_not_last and session.job and session.state is State.QUEUED:
            session = replace(session, job=None)
        # Slurm lists some of the jobs that it rejects, as failed.
        if session.job and session.state is not State.ENDED:
            self._accept(session)
        elif not (self._accepted or record.started):
            if record.launcher_exit:
                self._raise_if_rejected(record)
            elif record.launcher_exit is None and record.launcher_state == "alive":
                session = replace(session, job=None)  # the launcher has yet to say
        if session.state is State.ENDED:
            raise self._never_ready(record)
        if record.started or session.state is State.RUNNING:
            self._report_start(session)
        else:
            self._report_queue(session)
        return session

    def _accept(self, session: Session) -> None:
        if self._announce and not self._accepted and session.job_id:
            self._view.show(Submitted(session.id, session.job_id))
            self._accepted = True

    def _report_start(self, session: Session) -> None:
        self._accept(session)
        if self._announce or not session.record.ready:
            step = "waiting for Jupyter" if session.record.activated else "loading the environment"
            node = session.node or (None if session.job else self._cluster.host)
            self._view.show(Starting(session.id, session.job_id, node, step))

    def _report_queue(self, session: Session) -> None:
        record, job = session.record, session.job
        scheduler = SCHEDULERS[record.scheduler]
        if job:
            job = scheduler.explain(job, self._cluster.ask)
            if job.hopeless:
                raise never_starts(self._cluster, record, job)
            reason = job.waiting_for
        elif session.answered:
            reason = f"waiting for {scheduler.title} to take the job"
        else:
            reason = f"{scheduler.title} is not answering just now"
        start = job.expected_start if job else None
        starts_in = start - record.read_at if start and start > record.read_at else None
        waited = record.read_at - record.created
        self._view.show(Queued(session.id, session.job_id, reason, waited, starts_in))

    def _raise_if_rejected(self, record: Record) -> None:
        # A qrsh job that ran and failed, with its files still on their way, has printed nothing.
        if words := tail(self._cluster.log(record.id)):
            raise Failure(
                f"{SCHEDULERS[record.scheduler].title} did not accept the job.",
                evidence=f"{words}\n\n{_offers(self._cluster, record)}",
                advice="Change the request and try again. --dry-run shows what is submitted, and "
                f"'{shell.words(self._cluster.login.command('gpus'))}' what is free.",
            )

    def _never_ready(self, record: Record) -> Failure:
        ended = await_end(self._cluster, record)
        ending = ended.ending
        if ending.guessed:  # a job on a full disk cannot say so itself
            self._cluster.check_writable(self._cluster.folder(record.id))
        if ending.guessed and not ended.record.started:
            unseen = f"If the nodes cannot see {self._cluster.state_dir}, set the site's state_dir."
            ending = replace(ending, advice=f"{ending.advice} {unseen}")
        logs = shell.words(self._cluster.login.command("logs", record.id))
        evidence = tail(self._cluster.log(record.id))
        advice = f"{ending.advice} The whole log: {logs}" if evidence else ending.advice
        failure = _EndedEarly(
            ending.message, evidence=evidence, advice=self._cluster.login.fill_in(advice)
        )
        failure.session = ended
        return failure
