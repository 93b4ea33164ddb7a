"""`gpunb connect`: starts or finds a notebook session, and opens it."""

import click

from ...errors import bad_input
from ...events import Notice, Submitted
from ...launch.owner import SessionOwner
from ...sites import settings
from ...sites.request import LoginSettings, Request
from ...sites.site import Site
from .. import dry_run
from ..attaching import attaching
from ..invocation import Invocation
from ..login import login_settings
from ..options import BACKGROUND, JSON, VERBOSE, site_argument
from ..signal_choice import SignalChoice
from ..site_command import Reports, SiteCommand
from ..starting import start_session

_NEW = click.Option(["--new"], is_flag=True, help="Start another, even if one like it is running.")
_DETACH = click.Option(
    ["--detach"], is_flag=True, help="Only queue the job. 'gpunb open' opens it later."
)
_SYNC = click.Option(["--sync"], is_flag=True, help="Send the project's files as you save them.")


@click.command(
    "connect",
    cls=SiteCommand,
    reports=Reports.SESSION,
    groups={
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Session": (*settings.SESSION, _NEW, _DETACH),
        "On this computer": (BACKGROUND, _SYNC, *settings.TUNNEL),
        "Login": settings.LOGIN,
        "Output": (JSON, dry_run.OPTION, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(
    run: Invocation,
    site: Site,
    new: bool,
    background: bool,
    detach: bool,
    sync: bool,
    is_dry_run: bool,
    as_json: bool,
) -> int:
    """Get a GPU node, start Jupyter there, and open it in your browser.

    If you already have a session with the same options, it opens that one instead. In a project (a
    folder with a gpunb.toml), it sends your files first.

    \b
    Examples:
      # Try it on this computer
      gpunb connect local
      # Two A100s for four hours, in your conda environment
      gpunb connect me@login.example.org -G A100:2 -t 4h --conda torch
      # A preset and its profile, named exp, with no terminal to keep open
      gpunb connect zrek --k40 --name exp --background
    """
    request = site.request()
    if sync:
        _check_can_sync(request, detach)
    if is_dry_run:
        dry_run.show(run, site, request, as_json)
        return 0
    if detach and site.flags.get("forwards"):
        raise bad_input(
            "--detach opens no tunnel for --forward.", advice="Give it to 'gpunb attach' instead."
        )
    if detach and background:
        raise bad_input(
            "--detach connects to nothing, and --background stays connected.",
            advice="Give only one of them. Ctrl-C can send a queued job to the background.",
        )
    if detach:
        _queue(run, login_settings(site), request, new, as_json)
        return 0
    with attaching(run, login_settings(site), request, background) as attacher:
        after_push = attacher.keep_pushing if sync else None
        return attacher.attach(
            lambda: start_session(run, attacher.owner, request, new, after_push), request.port
        )


def _check_can_sync(request: Request, detach: bool) -> None:
    if not request.project:
        raise bad_input(
            "--sync is for a project, and there is no gpunb.toml in this folder or above it.",
            advice="Go to your project's folder, or make this one a project with a gpunb.toml.",
        )
    if not request.dir:
        raise bad_input(
            "This session works in the project itself, so --sync has nothing to send.",
            advice="Leave --sync out.",
        )
    if detach:
        raise bad_input(
            "--detach returns at once, so nothing would be left to send files for --sync.",
            advice="Use --background in place of --detach.",
        )


def _queue(
    run: Invocation, login: LoginSettings, request: Request, new: bool, as_json: bool
) -> None:
    run.catch_signals()
    with run.site_login(login) as site_login:
        owner = SessionOwner(site_login, SignalChoice(run).before_ready)
        with owner.cleaning_up():
            session = owner.await_acceptance(start_session(run, owner, request, new))
    if as_json and not owner.submitted_it:  # a program learns the session from this event
        run.view.show(Submitted(session.id, session.job_id))
    run.view.show(Notice(owner.next_steps()))
