"""Finds this cluster's sessions, by asking the scheduler about the records that are there."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...record.contents import Closed, job_name
from ...record.snapshot import LauncherState, Record
from ..remote.login_node import LoginNode
from ..schedulers import SCHEDULERS
from ..schedulers.asking import Command
from ..schedulers.queue import Job, State, Submission, one_job_per_key
from ..schedulers.scheduler import Scheduler
from ..state import known
from ..state.known import KnownSession
from .session import Session, by_session, current_job, is_live_process, scheduler_of

# A job that is being ended may print this much more.
_LOG_BYTES = 32768


def all_sessions(node: LoginNode) -> list[Session]:
    """Every session whose record the last survey found open. It closes those that have gone."""
    known.note_others_ended(node.login, (each.session_id for each in node.survey.records))
    return remember_all(node, by_session(_clean_up(node, observe(node, node.survey.records))))


def whole_session(node: LoginNode, session_id: str) -> Session | None:
    """A session with all of its jobs, read afresh. None if it has no record on this cluster."""
    jobs = _clean_up(node, observe(node, node.read_jobs(session_id)))
    return remember_all(node, [current_job(jobs)])[0] if jobs else None


def remember_all(node: LoginNode, sessions: list[Session]) -> list[Session]:
    """Has this computer remember them, so that their names are enough from now on."""
    for each in sessions:
        if each.record.is_readable:
            known.note_sighting(as_known(node, each))
    return sessions


def as_known(node: LoginNode, session: Session) -> KnownSession:
    name, created = session.record.asked.name, session.record.created
    return KnownSession(session.id, name, node.login, created, session.state is not State.ENDED)


def with_all_jobs(node: LoginNode, session: Session) -> Session:
    """The same session, after reading any of its jobs that were left out."""
    whole = whole_session(node, session.id) if session.record.is_one_of_several else None
    return whole or session


def _clean_up(node: LoginNode, jobs: list[Session]) -> list[Session]:
    """Closes the records of jobs that have gone, and cancels stopped jobs that are still listed.

    A node may not be allowed to cancel a job, and the scheduler may have been down for a `stop`.
    """
    close_if_gone(node, *jobs)
    for each in jobs:
        was_stopped = each.record.stop_request is not None and each.state is State.QUEUED
        if (each.record.is_withdrawn or was_stopped) and each.job and each.state is not State.ENDED:
            arguments = tuple(each.record.asked.scheduler_args)
            node.ask(scheduler_of(each.record).cancel_command(each.job, arguments))
    return jobs


def observe(node: LoginNode, records: Sequence[Record]) -> list[Session]:
    """The jobs of these records, oldest first, with a few questions for each scheduler.

    Those of another cluster that shares the home folder are left out, and left alone.
    """
    sessions = []
    groups: dict[tuple[str, Command], list[Record]] = defaultdict(list)
    for record in records:
        scheduler = record.description.scheduler
        if not record.is_readable or (record.closed and _is_here(node, record)):
            sessions.append(Session(record))
        elif not record.closed and scheduler in node.survey.cluster_names:
            arguments = scheduler_of(record).query_arguments(tuple(record.asked.scheduler_args))
            groups[scheduler, arguments].append(record)
    for (scheduler, arguments), group in groups.items():
        jobs = find_jobs(node, SCHEDULERS[scheduler], group, arguments)
        found = []
        for record in group:
            # A job of ours that is listed is here, even if the cluster has been renamed.
            if jobs.get(record.id) or _is_here(node, record):
                found.append(Session(record, jobs.get(record.id), answered=record.id in jobs))
            elif not node.survey.cluster_names[scheduler]:
                found.append(Session(record, answered=False))
        sessions += _with_accounting(node, SCHEDULERS[scheduler], found, arguments)
    return sorted(sessions, key=lambda session: session.record.created)


def observe_one(node: LoginNode, record: Record) -> Session:
    """The session of a record that is known to be this cluster's."""
    return next(iter(observe(node, [record])), Session(record))


def close_if_gone(node: LoginNode, *sessions: Session) -> None:
    """Closes their records, which removes the secrets of a job that was killed before it could."""
    gone = [session for session in sessions if session.is_gone and not session.record.closed]
    if gone:
        node.close_records({session.record.id: _last_facts(session) for session in gone})


def _last_facts(session: Session) -> Closed:
    closed = Closed(session.job_id, at=session.record.read_at)
    if job := session.job:
        closed = closed._replace(ending=job.ending, exit_status=job.exit_status, signal=job.signal)
        closed = closed._replace(node=job.node, node_count=job.node_count)
    return closed


def find_jobs(
    node: LoginNode, scheduler: Scheduler, records: Sequence[Record], arguments: Command
) -> dict[str, Job | None]:
    """Each session's job, or None if it has none. One is left out if the scheduler did not say."""
    user, found = node.survey.user, dict[str, Job | None]()
    if named := {job_name(r.id): r.id for r in records if r.description.job_name is None}:
        listed = scheduler.list_jobs(user, list(named), arguments, node.ask)
        if listed is None:
            return {}
        by_name = one_job_per_key((job.name, job) for job in listed)
        found = {session_id: by_name.get(name) for name, session_id in named.items()}
    unlisted = [record for record in records if not found.get(record.id)]
    lost = [r for r in unlisted if r.id not in found or _may_be_hidden(scheduler, r)]
    if lost:
        submissions = [_submission(scheduler, record) for record in lost]
        traced = scheduler.trace_jobs(user, submissions, arguments, node.ask)
        for record in lost:
            if traced is None:
                found.pop(record.id, None)
            else:
                found[record.id] = traced.get(record.id)
    return found


def _may_be_hidden(scheduler: Scheduler, record: Record) -> bool:
    """Whether it may have a job, though none is listed under its name."""
    may_be_submitted = record.launcher_state is not LauncherState.ALIVE
    return not record.ended and bool(may_be_submitted or _submission(scheduler, record).job_id)


def _with_accounting(
    node: LoginNode, scheduler: Scheduler, sessions: list[Session], arguments: Command
) -> list[Session]:
    """Adds the endings of jobs that the queue has forgotten, unless their records are enough."""
    forgotten = [s for s in sessions if s.is_gone and not s.job and not s.ending.wanted]
    submissions = [_submission(scheduler, session.record) for session in forgotten]
    past = scheduler.past_jobs(node.survey.user, submissions, arguments, node.ask)
    for session in forgotten:
        if session.record.id not in past and (job := _job_in_log(node, scheduler, session.record)):
            past[session.record.id] = job
    return [replace(s, job=past[s.record.id]) if s.record.id in past else s for s in sessions]


def _job_in_log(node: LoginNode, scheduler: Scheduler, record: Record) -> Job | None:
    """Reads the job's ending from its log, for a site whose accounting users cannot read."""
    if not (scheduler.logs_with_ending and record.job_id):
        return None
    log = node.ends_of(record.id, scheduler.logs_with_ending, _LOG_BYTES)
    ending = scheduler.ending_in_log(log)
    return Job(record.job_id, "", State.ENDED, ending=ending) if ending else None


def _submission(scheduler: Scheduler, record: Record) -> Submission:
    job_id = record.job_id or scheduler.submitted_id(record.launcher_log) or ""
    is_id = re.fullmatch(scheduler.job_id_pattern, job_id)
    return Submission(record.id, job_id if is_id else None, record.created)


def _is_here(node: LoginNode, record: Record) -> bool:
    """Whether it is this cluster's. A live process is, as a laptop's name can change."""
    here = node.survey.cluster_names.get(record.description.scheduler)
    return is_live_process(record) or record.description.is_on(here)
