"""`gpunb logs`: prints or follows a session's log, or its cells."""

import sys

import click

from ....record.files import LOGS
from ...errors import Failure, bad_input
from ...remote.login_node import LoginNode
from ...schedulers.queue import State
from ...sessions.cells import CellReader
from ...sessions.choose import choose
from ...sessions.follow import check_could_start, follow, follow_logs
from ...sessions.session import Session
from ...sites import settings
from ...sites.site import Site
from ..invocation import Invocation
from ..options import VERBOSE, SiteCommand, login_settings, site_argument
from ..output import has_gone, write, write_log
from ..transcript import Transcript

_LONGEST_LOG = 16 * 1024 * 1024
_CELLS = click.Option(["--cells"], is_flag=True, help="Print its cells and their output instead.")
_FOLLOW = click.Option(["-f", "--follow", "follows"], is_flag=True, help="Go on until it ends.")


@click.command(
    "logs",
    cls=SiteCommand,
    groups={"Login": settings.LOGIN, "Output": (_CELLS, _FOLLOW, VERBOSE)},
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, cells: bool, follows: bool) -> None:
    """Print what a session's job and its Jupyter have logged, up to the last 16 MB.

    SESSION is its id, its --name or its job id. Left out, it is the only live session, or else
    the latest.
    """
    with run.site_login(login_settings(site, ended_too=True)) as site_login:
        node = site_login.login_node()
        if cells:
            chosen = choose(node, "logs", session, site.flags.get("profile"), _has_jupyter)
            last = _print_cells(node, chosen, follows)
        else:
            chosen = choose(node, "logs", session, site.flags.get("profile"))
            last = _print_log(node, chosen, follows)
        if follows:
            check_could_start(node, last)
            write(sys.stderr, last.ending.message)


def _print_log(node: LoginNode, session: Session, follows: bool) -> Session:
    if follows:
        return follow_logs(node, session, LOGS, _show)
    if log := node.log(session.id, _LONGEST_LOG):
        write_log(sys.stdout, log)
    else:
        write(sys.stderr, f"{session.id} is {session.state.value}, and has logged nothing.")
        if session.state is State.ENDED:
            write(sys.stderr, session.ending.message)
    return session


def _print_cells(node: LoginNode, session: Session, follows: bool) -> Session:
    if not session.has_jupyter:
        raise bad_input(f"{session.id} has no Jupyter, so no cells.", advice="Leave --cells out.")
    if not session.record.asked.record_cells:
        raise Failure(
            f"{session.id} was started with record_cells = false.",
            advice="Remove that from the config file, and the next session will keep a record.",
        )
    reader, transcript = CellReader(node, session.record), Transcript()
    reader.next(0)
    _show(transcript.so_far(reader.journal.runs.values(), goes_on=follows))
    if not reader.journal.runs:
        write(sys.stderr, f"{session.id} is {session.state.value}, and has recorded no cell.")
        for warning in session.record.warnings:
            write(sys.stderr, warning)
    if follows:
        return follow(node, session, reader.next, lambda events: _show(transcript.more(events)))
    return session


def _has_jupyter(session: Session) -> bool:
    return session.has_jupyter


def _show(text: str) -> None:
    write_log(sys.stdout, text)
    if has_gone(sys.stdout):
        raise click.exceptions.Exit
