"""`gpunb submit`: runs a batch job."""

import sys
from contextlib import closing
from dataclasses import replace

import click

from ....record.files import OUTPUT
from ...attach.notifications import Notifications
from ...cancellation import Cancelled
from ...errors import FAILED, bad_input
from ...events import Ended, Notice
from ...launch.batch_request import batch_request, with_notebook, with_script
from ...launch.owner import SessionOwner
from ...schedulers.queue import State
from ...sessions.follow import check_could_start, follow_logs
from ...sessions.restart import what_next
from ...sessions.session import Session
from ...sessions.wait import queued
from ...sites import settings
from ...sites.request import Work
from ...sites.site import Site
from ...state.short_commands import command_for
from .. import dry_run
from ..invocation import Invocation
from ..options import JSON, VERBOSE, Reports, SiteCommand, login_settings, site_argument
from ..output import ring, write_log

_SCRIPT = click.Option(["--script"], metavar="FILE", help="A job script, with its own directives.")
_WAIT = click.Option(["--wait"], is_flag=True, help="Show its output, and exit with its status.")


@click.command(
    "submit",
    cls=SiteCommand,
    reports=Reports.BATCH_JOB,
    takes_command=True,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Job": (_SCRIPT, settings.ALL["name"], _WAIT),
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
    only_show: bool,
    as_json: bool,
) -> int:
    """Run a command, a notebook or a job script as a batch job.

    Its files are the cluster's. 'list', 'logs -f', 'shell' and 'stop' work on it.

    \b
    gpunb submit zrek --k20 -- python train.py
    gpunb submit grete -t 2h --wait -- analysis.ipynb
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
    if only_show and not (script or notebook):
        dry_run.show(run, site, request, as_json)
        return 0
    login = login_settings(site)
    run.catch_signals()
    notifications = Notifications(run.view, request.notify_command, ring)
    with run.site_login(login) as site_login, closing(notifications):
        if wait:
            site_login.caller.view = notifications
        owner = SessionOwner(site_login, follower=notifications if wait else None)
        with owner.cleaning_up():
            with run.cancellation.allowed():
                if script:
                    request = with_script(site_login.login_node(), request, script, words)
                elif notebook:
                    request = with_notebook(site_login.login_node(), request, notebook)
            if only_show:
                dry_run.show(run, site, request, as_json, site_login.login_node())
                return 0
            session = owner.await_acceptance(owner.start(request, new=True))
        if request.work and request.work.notebook:
            run.view.show(Notice(f"Its output goes in {request.work.copy_for(session.id)}"))
        if wait:
            return _wait(notifications, owner, session, as_json)
        if session.job and session.state is State.QUEUED:
            reason = queued(site_login.login_node(), session).reason
            run.view.show(Notice(f"It is queued: {reason}."))
        follow_it = command_for(login, "logs", session.id, "-f")
        run.view.show(Notice(f"To follow it: {follow_it}"))
        return 0


def _wait(view: Notifications, owner: SessionOwner, session: Session, as_json: bool) -> int:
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
    ending, status = session.ending, session.exit_status
    is_its_own_doing = ending.reason == "failed" and status is not None
    needs_advice = not (ending.wanted or is_its_own_doing)
    advice = what_next(owner.login_node(), session, "--wait") if needs_advice else None
    view.show(Ended(session.id, ending.reason, ending.message, advice, status))
    return FAILED if status is None else status
