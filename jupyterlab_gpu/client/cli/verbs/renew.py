"""`gpunb renew`: queues a session's next job."""

from contextlib import suppress
from functools import partial

import click

from ...control.attachments import NEEDS_LOGIN, attachments
from ...errors import Failure, bad_input
from ...events import Notice, Submitted, View
from ...launch.project_environment import has_changed, recipe_for
from ...launch.renew import Renewal, renew
from ...launch.submit import UNATTENDED_SECONDS
from ...remote.login_node import LoginNode
from ...sessions.choose import choose
from ...sessions.find import as_known
from ...sessions.next_job import cancel_next, next_of
from ...sessions.restart import what_next
from ...sessions.session import Session, scheduler_of
from ...sites import settings
from ...sites.renewal import CHANGEABLE, next_request
from ...sites.request import LoginSettings
from ...sites.site import Site
from ...state import known, logins
from ...state.short_commands import command_for
from ...units import format_duration
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..site_command import Reports, SiteCommand

_NOW = click.Option(
    ["--now"], is_flag=True, help="Move as soon as it starts and no cell is running."
)
_CANCEL = click.Option(["--cancel"], is_flag=True, help="Cancel the one that is queued.")


@click.command(
    "renew",
    cls=SiteCommand,
    reports=Reports.SESSION,
    groups={
        "The new job": (_NOW, _CANCEL),
        "Resources to change": CHANGEABLE,
        "Login": settings.LOGIN,
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(
    run: Invocation, site: Site, session: str | None, now: bool, cancel: bool, as_json: bool
) -> None:
    """Continue a session in a new job, with the same address, open tabs and variables.

    Use it to get past the time limit (walltime), or to move to other GPUs. The new job asks for the
    same resources, except those that you change here. It can start when the current job ends, or
    sooner with --now. A session that has ended can be renewed too.

    \b
    Examples:
      # Twelve more hours for the session called exp, after its current job
      gpunb renew exp -t 12h
      # Move to two A100s as soon as they are free
      gpunb renew exp --now -G A100:2
      # Cancel the new job while it is queued
      gpunb renew exp --cancel
    """
    changes = site.flags.keys() & {"profile", *(each.key for each in CHANGEABLE)}
    if cancel and (now or changes):
        what = "--cancel cannot go with --now or with a change of resources."
        raise bad_input(what, advice="Leave --cancel out, to replace the queued job.")
    login = login_settings(site, ended_too=True)
    run.catch_signals()
    with run.site_login(login) as site_login:
        with run.cancellation.allowed():
            node = site_login.login_node()
            chosen = choose(node, "renew", session, None, lambda each: each.has_jupyter)
        if not chosen.has_jupyter:
            what = f"{chosen.id} has no Jupyter, and only a notebook session can be renewed."
            raise bad_input(what, advice=what_next(node, chosen).splitlines()[-1])
        if cancel:
            _warn_of_outage(run.view, chosen)
            run.view.show(_cancel(node, chosen))
            return
        logins.remember(login)
        renewal = renew(node, chosen.id, partial(next_request, site), now)
        known.note_sighting(as_known(node, renewal.job))
    if not renewal.is_new:
        job = renewal.job
        run.view.show(Notice(f"Job {job.job_id} is queued already, with the same request."))
        if as_json:  # a program learns the job from this event
            run.view.show(Submitted(job.id, job.job_id))
    for notice in _what_happens_next(login, renewal):
        run.view.show(notice)
    if _has_other_requirements(site, renewal.job):
        text = "The project's requirements have changed, and the next job keeps the old packages. "
        run.view.show(Notice(text + "For the new ones, stop it and connect again.", warning=True))


def _has_other_requirements(site: Site, job: Session) -> bool:
    description = job.record.description
    with suppress(Failure):  # a broken file is for the next `connect` to report
        if description.built_environment and site.project and site.project.requirements:
            return has_changed(recipe_for(site.request()), description)
    return False


def _warn_of_outage(view: View, session: Session) -> None:
    job = next_of(session)
    if job and job.is_live and not job.answered:
        silent = f"{scheduler_of(job.record).title} is not answering."
        wait = f"Waiting for it to cancel {job.job_in_words}, for about a minute..."
        view.show(Notice(f"{silent} {wait}", warning=True))


def _cancel(node: LoginNode, session: Session) -> Notice:
    job = cancel_next(node, session.id)
    if job is None:
        return Notice(f"{session.id} has no next job to cancel.")
    rest = f"Job {session.job_id} goes on." if session.record.ready else "The session has ended."
    return Notice(f"Cancelled {job.job_in_words}. {rest}")


def _what_happens_next(login: LoginSettings, renewal: Renewal) -> list[Notice]:
    job, running = renewal.job, renewal.running
    if running is None:
        lines = ["" if renewal.keeps_token else "The session keeps its address, with a new token."]
    elif job.record.description.at_once:
        lines = [
            f"It must find room while job {running.job_id} still runs.",
            "The session moves once it has started and no cell is running. Shells and terminals "
            "end then, with their programs.",
        ]
    else:
        lines = [f"It can start when job {running.job_id} ends, and the session goes on in it."]
    lines.append(_need_to_attach(login, renewal))
    notices = [Notice(line) for line in lines if line]
    if running and running.record.ready and not running.record.ready.carries_variables:
        cause = "That needs JupyterLab 4 or Notebook 7, in a job that this gpunb started."
        notices.append(Notice(f"Its variables will not come along. {cause}", warning=True))
    return notices


def _need_to_attach(login: LoginSettings, renewal: Renewal) -> str:
    session_id = renewal.job.id
    rule = f"If nobody is attached within {format_duration(UNATTENDED_SECONDS)} of its start"
    # A new token means that the session had ended, so a process that is still attached is leaving.
    if renewal.keeps_token and any(
        each.session == session_id and each.phase != NEEDS_LOGIN for each in attachments()
    ):
        return f"{rule}, it ends. This computer is attached: keep it connected."
    return f"{rule}, it ends. To attach: {command_for(login, 'attach', session_id)}"
