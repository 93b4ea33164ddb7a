"""`gpunb logs`: prints or follows a session's log, or its cells."""

import sys

import click

from ....record.files import LOGS, OUTPUT
from ...errors import Failure, bad_input
from ...remote.login_node import LoginNode
from ...schedulers.queue import State
from ...sessions.cells import CellReader, has_cells, latest_with_cells
from ...sessions.choose import choose
from ...sessions.find import with_all_jobs
from ...sessions.follow import check_could_start, follow, follow_logs, jobs_in_turn
from ...sessions.session import Session, scheduler_of
from ...sites import settings
from ...sites.site import Site
from ...state.short_commands import command_for
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..output import has_gone, write, write_log
from ..site_command import SiteCommand
from ..transcript import Transcript

_LONGEST_LOG = 16 * 1024 * 1024
_CELLS = click.Option(["--cells"], is_flag=True, help="Print the cells that ran, and their output.")
_FOLLOW = click.Option(
    ["-f", "--follow", "follows"], is_flag=True, help="Keep printing until it ends."
)


@click.command(
    "logs",
    cls=SiteCommand,
    groups={"Output": (_FOLLOW, _CELLS, VERBOSE), "Login": settings.LOGIN},
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, cells: bool, follows: bool) -> None:
    """Print what a session's jobs and their Jupyter have logged.

    It prints up to the last 16 MB of each job. If no session is running or queued, it takes the
    latest.

    \b
    Examples:
      # Follow the batch job or session called exp
      gpunb logs exp -f
      # See what its notebooks printed while you were away
      gpunb logs exp --cells
    """
    with run.site_login(login_settings(site, ended_too=True)) as site_login:
        node = site_login.login_node()
        profile = site.flags.get("profile")
        chosen = choose(node, "logs", session, profile, lambda each: each.has_jupyter or not cells)
        chosen = with_all_jobs(node, chosen)
        last = (_print_cells if cells else _print_log)(node, chosen, follows)
        if follows:
            check_could_start(node, last)
            write(sys.stderr, with_all_jobs(node, last).ending.message)


def _print_log(node: LoginNode, session: Session, follows: bool) -> Session:
    last, has_printed = session, False
    for job in jobs_in_turn(node, session, follows):
        heading = f"=== Job {job.job_id or '(not submitted)'}\n"
        heading = heading if session.other_jobs or job.record.number > 1 else ""
        names = _log_files(job)
        if follows:
            _show(heading)
            last = follow_logs(node, job, names, _show)
        elif log := node.ends_of(job.record.id, names, _LONGEST_LOG):
            has_printed = True
            _show(heading + log + ("\n" if heading and not log.endswith("\n") else ""))
    if not (follows or has_printed):
        write(sys.stderr, f"{session.id} is {session.state.value}, and has logged nothing.")
        if session.state is State.ENDED:
            write(sys.stderr, session.ending.message)
    return last


def _log_files(job: Session) -> tuple[str, ...]:
    """Leaves out the submit command's output if it is a bare id, which reads as the job's own."""
    record = job.record
    said = record.launcher_log.strip()
    is_bare_id = record.is_readable and scheduler_of(record).submitted_id(said) == said
    return OUTPUT if is_bare_id else LOGS


def _print_cells(node: LoginNode, session: Session, follows: bool) -> Session:
    if not session.has_jupyter:
        raise bad_input(f"{session.id} has no Jupyter, so no cells.", advice="Leave --cells out.")
    if not session.record.asked.record_cells:
        raise Failure(
            f"{session.id} was started with record_cells = false.",
            advice="Remove that from the config file, and the next session will keep a record.",
        )
    if not has_cells(session):
        _say_where_cells_are(node, session)
    last, transcript = session, Transcript()
    for job in jobs_in_turn(node, session, follows):
        reader = CellReader(node, job.record)
        reader.next(0)
        goes_on = follows and (job.is_live or job.record.id == session.record.id)
        _show(transcript.so_far(reader.journal.runs.values(), goes_on=goes_on))
        if goes_on:
            last = follow(node, job, reader.next, lambda events: _show(transcript.more(events)))
    return last


def _say_where_cells_are(node: LoginNode, session: Session) -> None:
    write(sys.stderr, f"{session.id} is {session.state.value}, and has recorded no cell.")
    for warning in session.record.warnings:
        write(sys.stderr, warning)
    if other := latest_with_cells(node):
        command = command_for(node.login, "logs", other.id, "--cells")
        write(sys.stderr, f"The latest session that has some is {other.id}: {command}")


def _show(text: str) -> None:
    write_log(sys.stdout, text)
    if has_gone(sys.stdout):
        raise click.exceptions.Exit
