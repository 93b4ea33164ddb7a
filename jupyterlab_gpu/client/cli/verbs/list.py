"""`gpunb list`: shows the user's sessions."""

import json
import shutil
import sys
import textwrap

import click

from ...errors import FAILED, Failure
from ...schedulers.queue import State
from ...sessions.next_job import describe_next
from ...sessions.past import recent_sessions
from ...sessions.session import Session
from ...sessions.stop import still_leaving
from ...sites import settings
from ...sites.request import LoginSettings
from ...sites.site import Site
from ...state import logins
from ...units import format_duration
from ..invocation import Invocation
from ..options import JSON, VERBOSE, SiteCommand, login_settings, site_argument
from ..output import columns, write


@click.command("list", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (JSON, VERBOSE)})
@site_argument(required=False)
@click.pass_obj
def command(run: Invocation, site: Site | None, as_json: bool) -> int:
    """Show your sessions, and those that ended in the last day.

    With no SITE, looks wherever this computer has left one.
    """
    if site:
        found, status = _recent_sessions(run, login_settings(site)), 0
    else:
        found, status = [], 0
        for login in logins.remembered():
            try:
                found += _recent_sessions(run, login)
            except Failure as failure:
                run.view.fail(failure)
                status = FAILED
    if as_json:
        write(sys.stdout, json.dumps([_fields(*pair) for pair in found], indent=2))
    elif found:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        write(sys.stdout, _table([_row(*pair) for pair in found], width))
    elif status == 0:
        write(
            sys.stdout, "No sessions." if site else "No sessions known here. Try 'gpunb list SITE'."
        )
    return status


def _recent_sessions(run: Invocation, login: LoginSettings) -> list[tuple[LoginSettings, Session]]:
    with run.site_login(login) as site_login:
        sessions = recent_sessions(site_login.login_node())
        site_login.login_node().prune()
    if all(session.state is State.ENDED for session in sessions):
        logins.forget(login)
    return [(login, session) for session in sessions]


def _site(login: LoginSettings, session: Session) -> str:
    """The site that it was started under, since two can share a login node."""
    return session.record.description.site or login.site


def _fields(login: LoginSettings, session: Session) -> dict[str, object]:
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
    }


def _table(rows: list[tuple[str, ...]], width: int | None) -> str:
    """A note that does not fit in `width` goes under its row."""
    heading = ("SITE", "SESSION", "STATE", "JOB", "NODE", "GPUS", "TIME LEFT", "NOTE")
    top, *lines = columns(row[:-1] for row in (heading, *rows)).split("\n")
    table = [f"{top}  NOTE"]
    for line, (*_, note) in zip(lines, rows, strict=True):
        whole = f"{line:{len(top)}}  {note}".rstrip()
        if width and len(whole) > width:
            table += [line, *(f"    {part}" for part in textwrap.wrap(note, max(width - 4, 20)))]
        else:
            table.append(whole)
    return "\n".join(table)


def _row(login: LoginSettings, session: Session) -> tuple[str, ...]:
    left = _time_left(session)
    facts = (
        session.job_id,
        _nodes(session),
        _gpus(session),
        format_duration(left) if left else None,
    )
    state = "suspended" if session.suspension else session.state.value
    names = (_site(login, session), session.id, state)
    return (*names, *(fact or "-" for fact in facts), _note(session))


def _node_count(session: Session) -> int:
    known = session.job or session.record.closed
    return known.node_count if known else 1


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
    if session.next:
        return str(describe_next(None, session.next, session))
    waiting_for = session.job.waiting_for if session.job else ""
    return waiting_for or session.record.description.summary
