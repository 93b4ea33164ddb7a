"""Ends a session, and makes sure that it has ended."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...record import files
from ...record.snapshot import LauncherState, Record
from ..cancellation import Cancelled
from ..errors import Failure, tail
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..ssh.connection import Unreachable
from ..state import known
from ..state.short_commands import command_for
from .damage import stop_damaged
from .endings import STOPPED
from .find import close_if_gone, observe, observe_one
from .session import Session, current_job, scheduler_of

_IMPATIENCE_SECONDS = 5
SHUTDOWN_SECONDS = 18  # for pages to save, and then for Jupyter and its kernels
_SUBMIT_SECONDS = 5  # for a batch launcher that is under way
_LEAVING_SECONDS = 40  # for the scheduler to clear the job away
_LATE_FILE_SECONDS = 6  # for a file written on the node to show on the login node

_LOOK_AGAIN = "That one will end by itself if it starts. To be sure, look again later:"


class StopInterrupted(Failure):
    """The user would not wait for a session to end."""


def stop(
    node: LoginNode, record_id: str, why: str = "", is_suspended: bool = False
) -> Session | None:
    """Ends one job. None if there is no such record. `why` is the text of its stop file.

    Jupyter goes first and the job second, because some schedulers kill without warning. The request
    stays in the record, so a job that slips past all this ends as soon as it starts.
    """
    record = node.request_stop(record_id, why)
    if record is None:
        return None
    if record.is_damaged:
        return stop_damaged(node, record, SHUTDOWN_SECONDS)
    scheduler = scheduler_of(record)
    if record.started:
        seconds = 0 if is_suspended else SHUTDOWN_SECONDS
        record = _await(node, record, seconds, _supervisor_has_gone)
    elif scheduler.has_queue and record.asked.launch == scheduler.batch_launcher:
        record = _await(node, record, _SUBMIT_SECONDS, lambda now: not _launcher_is_alive(now))

    said, cancelled = "", None
    for session in _observations(node, record):
        job = session.job
        # To cancel it again would signal work that is saving, and can put off the KILL to follow.
        if job and session.state is not State.ENDED and (job.id, job.state) != cancelled:
            answer = node.ask(scheduler.cancel_command(job, tuple(record.asked.scheduler_args)))
            said, cancelled = answer.text, None if answer.status else (job.id, job.state)
        is_unknown = session.state is State.UNKNOWN
        if _launcher_is_alive(session.record):
            node.end_launcher(record_id)
        elif session.is_gone or (is_unknown and _supervisor_has_gone(session.record)):
            break
    close_if_gone(node, session)
    if session.state is State.ENDED or (session.state is State.UNKNOWN and session.record.ended):
        return session
    raise _unconfirmed(node, session, said)


def _unconfirmed(node: LoginNode, session: Session, said: str) -> Failure:
    record, title = session.record, scheduler_of(session.record).title
    silent = " is not answering, so it" * (session.state is State.UNKNOWN)
    if _is_next_job(node, record):  # the session may go on, and any command cancels this job
        what = f"the next job of {record.session_id}"
        advice = f"{_LOOK_AGAIN} {node.login.command_line('list')}"
    else:
        what = record.session_id
        advice = "The job will end by itself if it starts, or is running. To be sure, try again "
        advice += f"later: {command_for(node.login, 'stop', record.session_id)}"
    message = f"{title}{silent} has not confirmed that {what} has ended."
    return Failure(message, evidence=tail(said), advice=advice)


def _is_next_job(node: LoginNode, record: Record) -> bool:
    """Whether an earlier job of its session goes on, so that this one is not the current one."""
    jobs = node.read_jobs(record.session_id) if record.number > 1 else []
    return any(each.number < record.number and not each.is_finishing for each in jobs)


def withdraw(node: LoginNode, record_id: str) -> None:
    """Ends a job that was to follow another, and leaves the session as it is."""
    stop(node, record_id, files.WITHDRAWN)


def stop_for_user(node: LoginNode, session_id: str, is_suspended: bool = False) -> str:
    """Stops all of a session's jobs at the user's request, and returns the outcome in words.

    It cannot be cancelled at first, or an impatient user would keep the job by accident.
    """
    advice = f"The job may still be there: {command_for(node.login, 'stop', session_id)}"
    try:
        with node.caller.cancellation.allowed(after=_IMPATIENCE_SECONDS):
            session, leftover = _stop_all_jobs(node, session_id, is_suspended)
    except Cancelled:
        raise StopInterrupted(f"Stopping {session_id} was interrupted.", advice=advice) from None
    except Unreachable as error:
        error.advice = advice
        raise
    was_stopped = bool(session and _is_plainly_stopped(session)) and not leftover
    known.note_end(session_id, was_stopped)
    outcome = _outcome(session_id, session)
    if leftover:
        what = f"{outcome} {leftover.what}"
        raise Failure(what, evidence=leftover.evidence, advice=leftover.advice)
    return outcome


def _stop_all_jobs(
    node: LoginNode, session_id: str, is_suspended: bool
) -> tuple[Session | None, Failure | None]:
    """Returns the current job once it has ended, and the failure to end any of the others."""
    records = node.read_jobs(session_id)
    if len(records) < 2:
        return stop(node, records[0].id, is_suspended=is_suspended) if records else None, None
    current = current_job(observe(node, records) or map(Session, records))
    node.request_stop(current.record.id, "")  # first, which ends even a job that is queued later
    leftover = _withdraw_others(node, current)
    try:
        return stop(node, current.record.id, is_suspended=is_suspended), leftover
    except Failure as failure:
        if leftover:
            failure.what += f" {leftover.what}"
        raise


def _withdraw_others(node: LoginNode, current: Session) -> Failure | None:
    """Ends the session's other jobs. A failure is returned, as the current job must end too."""
    sentences, evidence = [], ""
    for job in reversed([each for each in current.other_jobs if not each.record.closed]):
        try:
            withdraw(node, job.record.id)
        except Unreachable:
            raise
        except Failure as failure:
            role = ", which was to follow," * (job.record.number > current.record.number)
            sentences.append(f"The end of {job.job_in_words}{role} is not confirmed.")
            evidence = failure.evidence
    if not sentences:
        return None
    advice = f"{_LOOK_AGAIN} {node.login.command_line('list')}"
    return Failure(" ".join(sentences), evidence=evidence, advice=advice)


def _outcome(session_id: str, session: Session | None) -> str:
    if session and session.state is State.UNKNOWN and session.record.is_readable:
        silent = f"{scheduler_of(session.record).title} is not answering"
        return f"Stopped {session_id}. {silent}, so it has not confirmed that the job has gone."
    if session and session.is_leaving:
        return f"Stopped {session_id}. {still_leaving(session)}"
    return f"Stopped {session_id}. Its job has ended."


def _is_plainly_stopped(session: Session) -> bool:
    return session.is_gone and session.ending.reason == STOPPED.reason


def still_leaving(session: Session) -> str:
    return (
        f"{session.node or 'Its node'} has not let go of job {session.job_id} yet, so its GPUs are "
        "not free. If that lasts, tell the site: the node or one of its processes may be stuck."
    )


def await_end(node: LoginNode, record: Record) -> Session:
    """The session once it has ended and said why, or as it stands if that takes too long."""
    for session in _observations(node, record):
        if session.is_gone or (session.state is State.UNKNOWN and session.record.is_finishing):
            break
    close_if_gone(node, session)
    if session.state is State.ENDED and not session.record.is_one_of_several:
        known.note_end(session.id)
    if session.state is State.ENDED and session.ending.guessed:
        late = _await(node, session.record, _LATE_FILE_SECONDS, _explains_itself)
        return replace(session, record=late)
    return session


def _launcher_is_alive(record: Record) -> bool:
    return record.launcher_state is LauncherState.ALIVE


def _supervisor_has_gone(record: Record) -> bool:
    return bool(record.ended or record.closed)


def _explains_itself(record: Record) -> bool:
    return bool(record.ended or record.problem)


def _observations(node: LoginNode, record: Record) -> Iterator[Session]:
    """Looks at the session again and again, less and less often, for a limited time."""
    deadline = time.monotonic() + _LEAVING_SECONDS
    pause = 0.2
    while True:
        yield observe_one(node, node.read(record.id))
        if time.monotonic() > deadline:
            return
        node.caller.cancellation.sleep(pause)
        pause = min(pause * 1.6, 8)


def _await(
    node: LoginNode, record: Record, seconds: float, done: Callable[[Record], bool]
) -> Record:
    """The record once it is `done`, or as it is after `seconds`."""
    deadline = time.monotonic() + seconds
    while not done(record) and (left := deadline - time.monotonic()) > 0:
        record = node.await_change(record, left)
    return record
