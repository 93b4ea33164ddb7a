"""`gpunb submit`: runs a batch job."""

import sys
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from ....record.files import OUTPUT
from ... import shell
from ...attach.notifications import Notifications
from ...cancellation import Cancelled
from ...errors import FAILED, Failure, bad_input
from ...events import Ended, Notice
from ...launch import project_copy
from ...launch.batch_request import batch_request, with_notebook, with_script
from ...launch.owner import SessionOwner
from ...remote.site_login import SiteLogin
from ...schedulers.queue import State
from ...sessions.follow import check_could_start, follow_logs
from ...sessions.restart import what_next
from ...sessions.session import Session
from ...sessions.wait import queued
from ...sites import settings
from ...sites.request import LoginSettings, Request, Work
from ...sites.site import Site
from ...state.short_commands import command_for
from .. import dry_run
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import ring, write_log
from ..report_text import show_one_line
from ..site_command import Reports, SiteCommand

if TYPE_CHECKING:
    from ...sync.push import Pushed

_IN_PLACE = (
    "A job here runs in the project itself, and sees later edits. With --dir, it has a copy."
)
_SCRIPT = click.Option(
    ["--script"], metavar="FILE", help="Run this job script, with its own directives."
)
_WAIT = click.Option(["--wait"], is_flag=True, help="Show its output, and exit with its status.")


@click.command(
    "submit",
    cls=SiteCommand,
    reports=Reports.BATCH_JOB,
    takes_command=True,
    groups={
        "Job": (_SCRIPT, settings.ALL["name"], _WAIT),
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Login": settings.LOGIN,
        "Output": (JSON, dry_run.OPTION, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(
    run: Invocation,
    site: Site,
    words: list[str],
    script: str | None,
    wait: bool,
    is_dry_run: bool,
    as_json: bool,
) -> int:
    """Run a command, a notebook or a job script as a batch job.

    The files that you name are on the cluster. In a project, gpunb sends your files first, and the
    job runs them as they are now. 'gpunb list', 'logs -f', 'shell' and 'stop' work on the job.

    \b
    Examples:
      # Queue a command on one GPU, and return
      gpunb submit me@login.example.org -G 1 -t 8h -- python train.py
      # Run a notebook, and wait for it to finish
      gpunb submit grete -t 2h --wait -- analysis.ipynb
      # Submit a job script that you already have
      gpunb submit grete --script job.sh
    """
    if script and script.endswith(".ipynb") and not words:
        words, script = [script], None
    if not (words or script):
        raise bad_input(
            "There is nothing to run.", advice="Put a command after '--', or give --script."
        )
    notebook = words[0] if not script and words[0].endswith(".ipynb") else None
    if notebook and words[1:]:
        raise bad_input("A notebook takes no arguments.", advice="Set variables with --pre.")
    request = replace(batch_request(site, bool(script)), work=Work(tuple(words)))
    if is_dry_run:
        request = project_copy.as_if_copied(request)
    if is_dry_run and not (script or notebook):
        dry_run.show(run, site, request, as_json)
        return 0
    login = login_settings(site)
    run.catch_signals()
    notifications = Notifications(run.view, request.notify_command, ring)
    with run.site_login(login) as site_login, closing(notifications), ExitStack() as on_failure:
        if wait:
            site_login.caller.view = notifications
        owner = SessionOwner(site_login, follower=notifications if wait else None)
        with owner.cleaning_up():
            pushed = None if is_dry_run else _push(run, site_login, request)
            if pushed:
                request = project_copy.planned_copy(request, pushed.folder)
                request = replace(request, differs_there=pushed.differs_there)
            with run.cancellation.allowed():
                if script:
                    request = with_script(owner.login_node(), request, script, words, is_dry_run)
                elif notebook:
                    request = with_notebook(owner.login_node(), request, notebook, is_dry_run)
            if is_dry_run:
                dry_run.show(run, site, request, as_json, site_login.login_node())
                return 0
            if pushed:
                node = site_login.login_node()
                on_failure.enter_context(project_copy.removing_copy_on_failure(node, request))
                request = project_copy.make_copy(node, request, pushed.files, pushed.folders)
            session = owner.await_acceptance(owner.start(request, new=True))
        if pushed:
            way = f"For its results: {_pull_command(site, login)}"
            run.view.show(Notice(f"It runs in a copy of the project as it is now. {way}"))
        if request.work and request.work.notebook:
            run.view.show(Notice(f"Its output goes in {request.work.copy_for(session.id)}"))
        if wait:
            return _wait(notifications, owner, session, request, as_json)
        if session.job and session.state is State.QUEUED:
            reason = queued(site_login.login_node(), session).reason
            run.view.show(Notice(f"It is queued: {reason}."))
        follow_it = command_for(login, "logs", session.id, "-f")
        run.view.show(Notice(f"To follow it: {follow_it}"))
        return 0


def _push(run: Invocation, site_login: SiteLogin, request: Request) -> "Pushed | None":
    """Sends the project, if there is one to send. Raises unless the cluster then has all of it."""
    if not request.project:
        return None
    from ...sync.sides import Place  # these are slow, and of no use outside a project
    from .. import pushing

    if not (place := Place.of(request)):
        run.view.show(Notice(_IN_PLACE))
        return None
    with run.cancellation.allowed():
        project_copy.settle_jobs(site_login.login_node(), request)
    pushed = pushing.push_project(run, site_login, place)
    consequence = "No job was submitted, as it would not run the code that is here."
    pushing.require_all_sent(run.view, pushed, consequence)
    return pushed


def _pull_command(site: Site, login: LoginSettings) -> str:
    is_projects_own = site.project and site.project.is_for(site.name)
    words = [] if is_projects_own else ["--site", site.name]
    words += ["--dir", site.flags["dir"]] if site.flags.get("dir") else []
    profile = site.flags.get("profile")
    if profile and "dir" in site.profiles[profile] and "--profile" not in login.flags:
        words += ["--profile", profile]
    return shell.words(["gpunb", "pull", *words, *login.flags])


def _wait(
    view: Notifications, owner: SessionOwner, session: Session, request: Request, as_json: bool
) -> int:
    """Shows the job's output until it ends, and returns its status."""
    stream = sys.stderr if as_json else sys.stdout
    try:
        if not session.record.started:
            session = owner.await_start(session)
        # This also ends the line of progress, which the output would run into.
        where = f"Running on {session.node}." if session.record.started else "It left the queue."
        view.show(Notice(where))
        if session.record.started:
            view.job_is_running(session)
        session = follow_logs(
            owner.login_node(), session, OUTPUT, lambda text: write_log(stream, text)
        )
    except Cancelled:
        owner.leave("logs")
        raise
    with owner.cleaning_up():
        check_could_start(owner.login_node(), session)
    with suppress(Failure):  # it must not hide how the job ended, and `pull` does it too
        project_copy.settle_closed(owner.login_node(), request)
    ending, status = session.ending, session.exit_status
    is_its_own_doing = ending.reason == "failed" and status is not None
    needs_advice = not (ending.wanted or is_its_own_doing)
    advice = what_next(owner.login_node(), session, "--wait") if needs_advice else None
    view.show(Ended(session.id, ending.reason, ending.message, advice, status))
    if session.record.started:
        show_one_line(view, owner.login_node(), session.id)
    return FAILED if status is None else status
