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
from ...sessions.past import RECENT_SECONDS, recent_sessions
from ...sessions.session import Session
from ...sites import settings
from ...sites.request import LoginSettings
from ...sites.site import Site
from ...state import known, logins
from ...state.known import KnownSession
from ...state.projects import sites_here
from ...state.short_commands import is_site
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import write
from ..session_rows import json_fields, table_row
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
            fields = [json_fields(login, each, attached.get(each.id)) for login, each in found]
            write(sys.stdout, json.dumps(fields, indent=2))
        return status
    found.sort(key=lambda pair: pair[1].record.created)
    rows = {each.id: table_row(login, each, attached.get(each.id)) for login, each in found}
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
    """Hides each name that is also a site's, since `stop` would take it for that site."""
    sites = sites_here()
    return [
        replace(row, name=None) if row.name and is_site(row.name, sites) else row for row in rows
    ]


def _places(sessions: list[KnownSession], ended_too: bool) -> list[LoginSettings]:
    """The logins to ask. One whose sessions have all ended is left out, unless `ended_too`."""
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
    """The ATTACHED column, by session id. Of several attachments, the most useful counts."""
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
    """Rows for ended sessions, from this computer's memory. Why each ended was shown before."""
    rows = []
    for each in filter(_is_recent, known.remembered()):
        row = partial(Row, each.id, each.name, each.login.site, State.ENDED.value, has_ended=True)
        if each.was_stopped:
            rows.append(row(STOPPED.message, wanted_ending=STOPPED.reason))
        elif not (each.is_live or any(map(each.is_at, visited))):
            rows.append(row("", wanted_ending=State.ENDED.value))
    return rows
