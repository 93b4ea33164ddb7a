"""Ends a session, and makes sure that it has ended."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from .. import shell
from ..errors import Failure, tail
from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import State
from ..signals import Interrupt, Signals
from ..ssh.connection import Unreachable
from .cluster import Cluster
from .find import close_if_gone, observe_one
from .record import Record
from .session import Session

IMPATIENCE_SECONDS = 5
SHUTDOWN_SECONDS = 12  # for Jupyter and its kernels
SUBMIT_SECONDS = 5  # for an sbatch or qsub that is under way
LEAVING_SECONDS = 40  # for the scheduler to clear the job away
LATE_FILE_SECONDS = 6  # for a file written on the node to show on the login node


def stop(cluster: Cluster, session_id: str, why: str = "") -> Session | None:
    """None if there is no such record. `why` is the failure that makes us give the session up.

    Jupyter goes first and the job second, because Grid Engine kills without warning. The request
    stays in the record, so a job that slips past all this ends as soon as it starts.
    """
    record = cluster.request_stop(session_id, why)
    if record is None:
        return None
    if record.started:
        record = _await(cluster, record, SHUTDOWN_SECONDS, _supervisor_gone)
    elif record.request.get("launch") in ("sbatch", "qsub"):
        record = _await(cluster, record, SUBMIT_SECONDS, lambda r: r.launcher_state != "alive")

    said = ""
    for session in _observations(cluster, record):
        if session.job and session.state is not State.ENDED:
            cancel = SCHEDULERS[record.scheduler].cancel(session.job, record.scheduler_args)
            said = cluster.ask(cancel).text
        if session.record.launcher_state == "alive":
            cluster.end_launcher(session_id)
        elif session.gone or (session.state is State.UNKNOWN and _supervisor_gone(session.record)):
            break
    close_if_gone(cluster, session)
    if session.state is State.ENDED or (session.state is State.UNKNOWN and session.record.ended):
        return session
    raise Failure(
        f"{SCHEDULERS[record.scheduler].title} has not confirmed that {session_id} has ended.",
        evidence=tail(said),
        advice="The job will end by itself if it starts, or is running. To be sure, try again "
        f"later: {shell.words(cluster.login.command('stop', session_id))}",
    )


def stop_for_user(cluster: Cluster, session_id: str, signals: Signals) -> None:
    """A signal can end the wait, but not so soon that an impatient Ctrl-C would keep the job."""
    advice = f"The job may still be there: {shell.words(cluster.login.command('stop', session_id))}"
    try:
        with signals.allowed(after=IMPATIENCE_SECONDS):
            stop(cluster, session_id)
    except Interrupt:
        raise Failure(f"Stopping {session_id} was interrupted.", advice=advice) from None
    except Unreachable as error:
        error.advice = advice
        raise


def await_end(cluster: Cluster, record: Record) -> Session:
    """The session once it has ended and said why, or as it stands if that takes too long."""
    for session in _observations(cluster, record):
        if session.gone or (session.state is State.UNKNOWN and session.record.finishing):
            break
    close_if_gone(cluster, session)
    if session.state is State.ENDED and session.ending.guessed:
        late = _await(cluster, session.record, LATE_FILE_SECONDS, _explains_itself)
        return replace(session, record=late)
    return session


def _supervisor_gone(record: Record) -> bool:
    return record.ended is not None or record.closed is not None


def _explains_itself(record: Record) -> bool:
    return record.ended is not None or record.problem is not None


def _observations(cluster: Cluster, record: Record) -> Iterator[Session]:
    deadline = time.monotonic() + LEAVING_SECONDS
    pause = 0.2
    while True:
        yield observe_one(cluster, cluster.read(record.id))
        if time.monotonic() > deadline:
            return
        time.sleep(pause)
        pause = min(pause * 1.6, 8)


def _await(
    cluster: Cluster, record: Record, seconds: float, done: Callable[[Record], bool]
) -> Record:
    deadline = time.monotonic() + seconds
    while not done(record) and (left := deadline - time.monotonic()) > 0:
        record = cluster.await_change(record, left)
    return record
