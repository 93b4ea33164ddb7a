"""The job that is to follow a session's current one: how it is getting on, and waiting for it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ..errors import Failure
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..ssh.connection import Unreachable
from .find import whole_session
from .session import Session
from .stop import await_end, stop, withdraw
from .wait import EndedEarly, StartWatcher, queued

QUEUED, STARTING, STANDBY, FAILED = "queued", "starting", "standby", "failed"


@dataclass(frozen=True)
class NextJob:
    """How a session's next job is getting on. The sidebar gets these fields."""

    job_id: str | None
    state: str
    words: str  # why it waits, or why it failed
    summary: str  # its request
    at_once: bool
    starts_in: float | None = None

    def __str__(self) -> str:
        job = f"The next job, {self.job_id}," if self.job_id else "The next job"
        if self.state == FAILED:
            return f"{job} did not take over. {self.words}"
        return f"{job} is {'queued' if self.state == QUEUED else 'starting'}: {self.words}."


def next_of(session: Session) -> Session | None:
    """The job that the session is to move to. Between two jobs, that is its current one."""
    if session.record.ready:
        return session.next
    return session if session.record.number > 1 else None


def cancel_next(node: LoginNode, session_id: str) -> Session | None:
    """Cancels the next job, and returns it. Between two jobs, that ends the session."""
    session = whole_session(node, session_id)
    job = next_of(session) if session else None
    if not (job and job.is_live):
        return None
    if job is session:
        stop(node, job.record.id)
    else:
        withdraw(node, job.record.id)
    return job


def describe_next(node: LoginNode | None, job: Session, current: Session | None) -> NextJob:
    """Describes `job`, which follows `current`. With a `node`, it may ask why the job waits."""
    record, starts_in = job.record, None
    description = record.description
    if not job.is_live:
        state, words = FAILED, job.ending.message
    elif record.is_on_standby and current:
        state, words = STANDBY, "the session moves once no cell is running"
    elif record.started or job.state is State.RUNNING:
        state, words = STARTING, "waiting for Jupyter"
    elif current and not description.at_once:
        state, words = QUEUED, f"it follows job {current.job_id}"
    elif node:
        waiting = queued(node, job)
        state, words, starts_in = QUEUED, waiting.reason, waiting.starts_in
    else:
        state, words = QUEUED, job.job.waiting_for if job.job else "waiting for the scheduler"
    return NextJob(job.job_id, state, words, description.summary, description.at_once, starts_in)


def next_job_after(node: LoginNode, ended: Session) -> Session:
    """The session by its next job, if one is wanted and live. Otherwise, by the last to end."""
    session = whole_session(node, ended.id) or ended
    description = session.record.description
    if session.is_live and description.previous == ended.record.id and ended.record.ends_session:
        with suppress(Failure):  # then it ends as it starts
            withdraw(node, session.record.id)
        return ended
    if session.is_live and session.record.id != ended.record.id:
        return session
    last = ended if session.record.id == ended.record.id else await_end(node, session.record)
    return replace(last, other_jobs=session.other_jobs)


def await_next_job(node: LoginNode, job: Session) -> Session:
    """Waits until the job is ready or has ended, and returns it."""
    try:
        return StartWatcher(node, node.caller.view, is_new=False).until_ready(job)
    except EndedEarly as early:
        return early.session
    except Unreachable:
        raise
    except Failure as failure:
        if stopped := stop(node, job.record.id, failure.what):
            return stopped
        raise
