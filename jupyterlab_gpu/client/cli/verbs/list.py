"""`gpunb list`: shows the user's sessions."""

import json
import shutil
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import click

from ...control.attachments import NEEDS_LOGIN, attachments
from ...errors import CANCELLED, FAILED, Failure
from ...schedulers.queue import State
from ...sessions.endings import STOPPED
from ...sessions.next_job import describe_next
from ...sessions.past import RECENT_SECONDS, recent_sessions
from ...sessions.session import Session
from ...sessions.stop import still_leaving
from ...sites import settings
from ...sites.request import LoginSettings
from ...sites.site import Site
from ...state import known, logins
from ...state.known import KnownSession
from ...state.projects import sites_here
from ...state.short_commands import is_site
from ...units import format_duration
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import write
from ..session_table import Row, table
from ..site_command import SiteCommand

_ALL = click.Option(["--all", "every"], is_flag=True, help="Give each ended session its own row.")

Found = list[tuple[LoginSettings, Session]]


@click.command(
    "list", cls=SiteCommand, groups={"Output": (_ALL, JSON, VERBOSE), "Login": settings.LOGIN}
)
@site_argument(required=False)
@click.pass_obj
def command(run: Invocation, site: Site | None, every: bool, as_json: bool) -> int:
    """Show your sessions and batch jobs, with those that ended in the last day.

    With no SITE, it looks at each site where this computer has left or seen one.

    \b
    Examples:
      # All that this computer knows of
      gpunb list
      # Those at one site, also if another computer started them
      gpunb list me@login.example.org
    """
    if site:
        login = login_settings(site)
        found, unanswered, status = _recent_sessions(run, login), list[LoginSettings](), 0
        places = [login]
        way_to_all = login.command_line("list", "--all")
    else:
        sessions = known.remembered()
        places = _places(sessions, every)
        if not (every or as_json):  # a folded line needs no more than this computer knows
            places = [each for each in places if not _has_only_stopped(sessions, each)]
        found, unanswered, status = _everywhere(run, places)
        way_to_all = "gpunb list --all"
    attached = _attached_here()
    if as_json:
        if status != CANCELLED:
            fields = [_fields(login, each, attached.get(each.id)) for login, each in found]
            write(sys.stdout, json.dumps(fields, indent=2))
        return status
    found.sort(key=lambda pair: pair[1].record.created)
    rows = {each.id: _row(login, each, attached.get(each.id)) for login, each in found}
    unseen = _last_heard(unanswered, attached) + ([] if site else _ended_elsewhere(places))
    rows |= {row.id: row for row in unseen if row.id not in rows}
    if rows:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        write(
            sys.stdout,
            table(_without_sites_names(rows.values()), width, None if every else way_to_all),
        )
    elif status == 0:
        write(
            sys.stdout, "No sessions." if site else "No sessions known here. Try 'gpunb list SITE'."
        )
    return status


def _without_sites_names(rows: Iterable[Row]) -> list[Row]:
    """Given to `stop`, such a name would mean that site's session."""
    sites = sites_here()
    return [
        replace(row, name=None) if row.name and is_site(row.name, sites) else row for row in rows
    ]


def _places(sessions: list[KnownSession], ended_too: bool) -> list[LoginSettings]:
    """A place whose sessions have all ended is not worth a login, unless the user asks."""
    places = logins.remembered()
    for each in reversed(sessions):
        is_wanted = each.is_live or (ended_too and _is_recent(each))
        if is_wanted and not any(map(each.is_at, places)):
            places.append(each.login)
    return places


def _is_recent(session: KnownSession) -> bool:
    return session.is_live or time.time() - session.seen < RECENT_SECONDS


def _has_only_stopped(sessions: list[KnownSession], place: LoginSettings) -> bool:
    there = [each for each in sessions if each.is_at(place)]
    return bool(there) and all(each.was_stopped for each in there if _is_recent(each))


def _everywhere(
    run: Invocation, places: list[LoginSettings]
) -> tuple[Found, list[LoginSettings], int]:
    """The sessions, the places that did not answer, and the exit status. Ctrl-C ends the asking."""
    found: Found = []
    unanswered = []
    for number, login in enumerate(places):
        try:
            found += _recent_sessions(run, login)
        except Failure as failure:
            run.view.fail(failure)
            unanswered.append(login)
        except KeyboardInterrupt:
            write(sys.stderr, "")
            return found, unanswered + places[number:], CANCELLED
    return found, unanswered, FAILED if unanswered else 0


def _recent_sessions(run: Invocation, login: LoginSettings) -> Found:
    with run.site_login(login) as site_login:
        sessions = recent_sessions(site_login.login_node())
        site_login.login_node().prune()
    if all(session.state is State.ENDED for session in sessions):
        logins.forget(login)
    return [(login, session) for session in sessions]


def _attached_here() -> dict[str, str]:
    """For each session, how the most useful of its attachments stands."""
    how = {}
    for each in reversed(attachments()):
        where = "background" if each.in_background else "terminal"
        how[each.session] = NEEDS_LOGIN if each.phase == NEEDS_LOGIN else where
    return how


def _last_heard(places: list[LoginSettings], attached: dict[str, str]) -> list[Row]:
    note = "Its site was not reached. It was live when last seen."
    return [
        Row(each.id, each.name, each.login.site, "unknown", note, attached.get(each.id))
        for each in known.remembered()
        if each.is_live and any(map(each.is_at, places))
    ]


def _ended_elsewhere(visited: list[LoginSettings]) -> list[Row]:
    """What this computer knows with no login. An earlier command has shown why each ended."""
    rows = []
    for each in filter(_is_recent, known.remembered()):
        row = partial(Row, each.id, each.name, each.login.site, State.ENDED.value, has_ended=True)
        if each.was_stopped:
            rows.append(row(STOPPED.message, wanted_ending=STOPPED.reason))
        elif not (each.is_live or any(map(each.is_at, visited))):
            rows.append(row("", wanted_ending=State.ENDED.value))
    return rows


def _site(login: LoginSettings, session: Session) -> str:
    """The site that it was started under, since two can share a login node."""
    return session.record.description.site or login.site


def _fields(login: LoginSettings, session: Session, attached: str | None) -> dict[str, object]:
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


def _row(login: LoginSettings, session: Session, attached: str | None) -> Row:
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
    if session.state is State.QUEUED and session.record.stop_request is not None:
        return "It was stopped, and its job is being cancelled."
    if session.next:
        return str(describe_next(None, session.next, session))
    waiting_for = session.job.waiting_for if session.job else ""
    return waiting_for or session.record.description.summary
