"""Tells the user what to do about a session that has ended."""

from ...record import files
from ...record.contents import Description
from ..remote.login_node import LoginNode
from ..schedulers import queueing
from ..sites.restart import is_from, restart_command
from ..state import projects
from ..state.short_commands import command_for
from .endings import memory_to_try
from .session import Session, description_to_repeat


def what_next(node: LoginNode, session: Session, *options: str) -> str:
    """The advice for its ending, and how to start it again, with `options` that no record holds."""
    detected = next((s.name for s in queueing() if node.survey.cluster_names.get(s.name)), None)
    wanted, project = _next_request(session), projects.of_session(session.id)
    if not project and (here := projects.approved_project()) and is_from(here, node.login, wanted):
        project = here
    again = restart_command(node.login, wanted, detected, *options, project=project)
    advice = node.login.fill_in(session.ending.advice)
    lines = [advice, f"To start it again: {again}"]
    if gain := _gain_of_renewing(session):
        lines.append(f"Or, to go on {gain}: {command_for(node.login, 'renew', session.id)}")
    return "\n".join(filter(None, lines))


def has_saved_variables(session: Session) -> bool:
    return any(files.VARIABLES in job.record.file_names for job in session.all_jobs)


def _gain_of_renewing(session: Session) -> str | None:
    if has_saved_variables(session):
        return "with its variables"
    ran_out_of_time = session.has_jupyter and session.ending.reason == "time-limit"
    return "in a new job at the same address" if ran_out_of_time else None


def _next_request(session: Session) -> Description:
    """The session's own, with more memory if it ran out, since it would only do so again."""
    description, more = description_to_repeat(session.record), memory_to_try(session.record)
    is_sized_by_hand = any("mem" in word for word in session.record.asked.scheduler_args)
    if session.ending.reason != "out-of-memory" or not more or is_sized_by_hand:
        return description
    return description._replace(request={**description.request, "mem": more})
