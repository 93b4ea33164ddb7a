"""What `gpunb list` says of one session: a row of its table, or an object of its JSON."""

from ..schedulers.queue import State
from ..sessions.next_job import describe_next
from ..sessions.session import Session
from ..sessions.stop import still_leaving
from ..sites.request import LoginSettings
from ..units import format_duration
from .session_table import Row


def json_fields(login: LoginSettings, session: Session, attached: str | None) -> dict[str, object]:
    return {
        "site": _site(login, session),
        "session": session.id,
        "job_id": session.job_id,
        "state": session.state.value,
        "suspended": session.suspension is not None,
        "node": session.node,
        "node_count": _node_count(session),
        "kind": session.record.asked.kind or "notebook",
        "exit_status": session.exit_status,
        "gpus": _gpus(session),
        "time_left": _time_left(session),
        "reason": session.ending.reason if session.state is State.ENDED else None,
        "next_job_id": session.next.job_id if session.next and session.next.is_live else None,
        "name": session.record.asked.name,
        "attached": attached,
        "command": session.command,
    }


def table_row(login: LoginSettings, session: Session, attached: str | None) -> Row:
    left, note = _time_left(session), _note(session)
    is_settled = session.is_gone and session.ending.wanted and session.record.is_readable
    return Row(
        id=session.id,
        name=session.record.asked.name,
        site=_site(login, session),
        state="suspended" if session.suspension else session.state.value,
        note=note,
        note_has_command=note == session.record.description.summary,
        command=session.command,
        attached=attached,
        job=session.job_id,
        node=_nodes(session),
        gpus=_gpus(session),
        time_left=format_duration(left) if left else None,
        has_ended=session.is_gone,
        wanted_ending=session.ending.reason if is_settled else None,
        reason=session.ending.reason if session.is_gone else None,
    )


def _site(login: LoginSettings, session: Session) -> str:
    """The site that it was started under, since two can share a login node."""
    return session.record.description.site or login.site


def _node_count(session: Session) -> int:
    job = session.job or session.record.closed
    return job.node_count if job else 1


def _nodes(session: Session) -> str | None:
    """The node that runs its script, and how many the job has if there are more."""
    count = _node_count(session)
    if count == 1:
        return session.node
    return f"{session.node} ({count} nodes)" if session.node else f"{count} nodes"


def _gpus(session: Session) -> str | None:
    """The GPUs as they were requested. For a script that asked by itself, how many it got."""
    asked, ready = session.record.asked, session.record.ready
    given = ready.gpu_count if ready and session.record.description.runs_script else 0
    if given and not (asked.gpus or asked.gres or asked.devices):
        return str(given)
    return asked.gpus or asked.gres or (f"devices {asked.devices}" if asked.devices else None)


def _time_left(session: Session) -> float | None:
    has_no_clock = session.state is State.ENDED or session.suspension
    return None if has_no_clock else session.record.time_left


def _note(session: Session) -> str:
    if not session.record.is_readable:
        return "Its record is damaged, or needs a newer gpunb."
    if session.is_leaving:
        return still_leaving(session)
    if session.state is State.ENDED:
        return session.ending.message
    if session.state is State.UNKNOWN:
        return "The scheduler did not answer."
    if session.state is State.QUEUED and session.record.stop_request is not None:
        return "It was stopped, and its job is being cancelled."
    if session.next:
        return str(describe_next(None, session.next, session))
    waiting_for = session.job.waiting_for if session.job else ""
    return waiting_for or session.record.description.summary
