"""Finds this cluster's sessions, by asking the scheduler about the records that are there."""

from collections import defaultdict
from collections.abc import Sequence

from ...record.contents import Closed, job_name
from ...record.snapshot import Record
from ..remote.login_node import LoginNode
from ..schedulers import SCHEDULERS
from ..schedulers.asking import Command
from ..schedulers.queue import Job, State
from .session import Session, is_live_process, scheduler_of


def all_sessions(node: LoginNode) -> list[Session]:
    """Every session of the last survey. It closes the records of those whose jobs have gone."""
    sessions = observe(node, node.survey.records)
    for session in sessions:
        close_if_gone(node, session)
    return sessions


def observe(node: LoginNode, records: Sequence[Record]) -> list[Session]:
    """The sessions of these records, oldest first, with one question for each scheduler.

    Those of another cluster that shares the home folder are left out, and left alone.
    """
    sessions = []
    groups: dict[tuple[str, Command], list[Record]] = defaultdict(list)
    for record in records:
        scheduler = record.description.scheduler
        if not record.is_readable or (record.closed and _is_here(node, record)):
            sessions.append(Session(record))
        elif not record.closed and scheduler in node.survey.cluster_names:
            groups[scheduler, tuple(record.asked.scheduler_args)].append(record)
    for (scheduler, arguments), group in groups.items():
        names = [job_name(record.id) for record in group]
        jobs = SCHEDULERS[scheduler].list_jobs(node.survey.user, names, arguments, node.ask)
        live_last = sorted(jobs or [], key=lambda job: job.state is not State.ENDED)
        by_name = {job.name: job for job in live_last}
        for record in group:
            job = by_name.get(job_name(record.id))
            if job is None and jobs is not None:
                job = _unlisted_job(node, record, arguments)
            # A job of ours that is listed is here, even if the cluster has been renamed.
            if job or _is_here(node, record):
                sessions.append(Session(record, job, answered=jobs is not None))
            elif not node.survey.cluster_names[scheduler]:
                sessions.append(Session(record, answered=False))
    return sorted(sessions, key=lambda session: session.record.created)


def observe_one(node: LoginNode, record: Record) -> Session:
    """The session of a record that is known to be this cluster's."""
    return next(iter(observe(node, [record])), Session(record))


def close_if_gone(node: LoginNode, session: Session) -> None:
    """Closes its record, which removes the secrets of a job that was killed before it could."""
    if session.is_gone and not session.record.closed:
        ending = session.job.ending if session.job else None
        node.close_record(session.id, Closed(session.job_id, ending, session.record.read_at))


def _unlisted_job(node: LoginNode, record: Record, arguments: Command) -> Job | None:
    scheduler = scheduler_of(record)
    job_id = record.job_id or scheduler.submitted_id(record.launcher_log)
    if job_id is None or record.ended:
        return None
    return scheduler.job_by_id(job_id, f"/sessions/{record.id}", arguments, node.ask)


def _is_here(node: LoginNode, record: Record) -> bool:
    """Whether it is this cluster's. A live process is, as a laptop's name can change."""
    here = node.survey.cluster_names.get(record.description.scheduler)
    return is_live_process(record) or here == record.description.cluster
