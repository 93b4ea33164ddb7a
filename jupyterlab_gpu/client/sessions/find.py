"""Finds this cluster's sessions, and the one that the user means."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from .. import shell
from ..errors import Failure, bad_input
from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import Command, Job, State
from .cluster import Cluster
from .record import Record, job_name
from .session import Session


def observe(cluster: Cluster, records: Sequence[Record]) -> list[Session]:
    """The sessions of these records, oldest first, with one question for each scheduler.

    Those of another cluster that shares the home folder are left out, and left alone.
    """
    sessions = []
    groups: dict[tuple[str, Command], list[Record]] = defaultdict(list)
    for record in records:
        if not record.readable or (record.closed is not None and _is_here(cluster, record)):
            sessions.append(Session(record))
        elif record.closed is None and record.scheduler in cluster.names:
            groups[record.scheduler, record.scheduler_args].append(record)
    for (scheduler, arguments), group in groups.items():
        names = [job_name(record.id) for record in group]
        jobs = SCHEDULERS[scheduler].jobs(cluster.user, names, arguments, cluster.ask)
        live_last = sorted(jobs or [], key=lambda job: job.state is not State.ENDED)
        by_name = {job.name: job for job in live_last}
        for record in group:
            job = by_name.get(job_name(record.id))
            if job is None and jobs is not None:
                job = _unlisted_job(cluster, record)
            # A job of ours that is listed is here, even if the cluster has been renamed.
            if job or _is_here(cluster, record):
                sessions.append(Session(record, job, answered=jobs is not None))
            elif not cluster.names[scheduler]:
                sessions.append(Session(record, answered=False))
    return sorted(sessions, key=lambda session: session.record.created)


def observe_one(cluster: Cluster, record: Record) -> Session:
    """For a record that is known to be this cluster's."""
    return next(iter(observe(cluster, [record])), Session(record))


def all_sessions(cluster: Cluster) -> list[Session]:
    """Also removes the secrets of jobs that were killed before they could do so themselves."""
    sessions = observe(cluster, cluster.records)
    for session in sessions:
        close_if_gone(cluster, session)
    return sessions


def close_if_gone(cluster: Cluster, session: Session) -> None:
    if session.gone and session.record.closed is None:
        ending = session.job.ending if session.job else None
        facts = {"job_id": session.job_id, "ending": ending, "at": session.record.read_at}
        cluster.close_record(session.id, facts)


def choose_notebook(
    cluster: Cluster, verb: str, wanted: str | None, profile: str | None
) -> Session:
    session = choose_live(cluster, verb, wanted, profile, lambda each: each.record.kind is None)
    if session.record.kind:
        raise Failure(
            f"{session.id} has no Jupyter.",
            advice=f"Open it with: {shell.words(cluster.login.command('shell', session.id))}",
        )
    return session


def choose_live(
    cluster: Cluster,
    verb: str,
    wanted: str | None,
    profile: str | None,
    suits: Callable[[Session], bool] = lambda _: True,
) -> Session:
    session = choose(cluster, verb, wanted, profile, suits)
    if session.state is State.ENDED:
        raise Failure(
            f"{session.id} has ended. {session.ending.message}",
            advice=f"Start another with: {shell.words(cluster.login.command('connect'))}",
        )
    return session


def choose(
    cluster: Cluster,
    verb: str,
    wanted: str | None,
    profile: str | None,
    suits: Callable[[Session], bool] = lambda _: True,
) -> Session:
    """By id, name or job id; else the only live one that suits; else, with none, the latest."""
    everything = all_sessions(cluster)
    sessions = [s for s in everything if s.id == wanted] or [
        session
        for session in everything
        if wanted in (None, session.record.request.get("name"), session.job_id)
        and profile in (None, session.record.session.get("profile"))
    ]
    if not sessions:
        called = f" called {wanted!r}" if wanted else ""
        raise Failure(
            f"There is no session{called} on {cluster.login.site}.",
            advice=f"See what there is with: {shell.words(cluster.login.command('list'))}",
        )
    if not any(session.record.readable for session in sessions):
        raise Failure(
            f"The record of {sessions[-1].id} is damaged, or needs a newer gpunb.",
            advice=f"If the scheduler lists a job called {job_name(sessions[-1].id)}, cancel it. "
            f"Then remove {cluster.state_dir}/sessions/{sessions[-1].id}.",
        )
    sessions = [session for session in sessions if session.record.readable]
    live = [session for session in sessions if session.state is not State.ENDED]
    live = list(filter(suits, live)) or live
    if len(live) > 1:
        raise bad_input(
            f"There are {len(live)} sessions on {cluster.login.site}.",
            evidence="\n".join(f"{s.id}  {s.state.value}  {s.node or ''}" for s in live),
            advice=f"Say which: {shell.words(cluster.login.command(verb, live[-1].id))}",
        )
    return (live or sessions)[-1]


def _unlisted_job(cluster: Cluster, record: Record) -> Job | None:
    scheduler = SCHEDULERS[record.scheduler]
    job_id = record.job_id or scheduler.submitted_id(record.files.get("launcher.log", ""))
    if job_id is None or record.ended:
        return None
    return scheduler.job_by_id(job_id, f"/sessions/{record.id}", record.scheduler_args, cluster.ask)


def _is_here(cluster: Cluster, record: Record) -> bool:
    if record.scheduler == "none" and record.launcher_state == "alive":
        return True  # laptops change their names with the network
    return bool(cluster.names.get(record.scheduler) == record.session["cluster"])
