"""`gpunb stop`: ends a session, or all of them."""

import sys

import click

from ...attach.redirect_page import remove_redirect_page
from ...background.requests import release_ended
from ...errors import FAILED, Failure, bad_input
from ...remote.login_node import LoginNode
from ...schedulers.queue import State
from ...sessions.choose import choose
from ...sessions.find import all_sessions
from ...sessions.session import Session
from ...sessions.stop import StopInterrupted, still_leaving, stop_for_user
from ...sites import settings
from ...sites.request import LoginSettings
from ...sites.site import Site
from ...state import logins
from ...state.short_commands import command_for
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..output import write
from ..project_site import why_no_site
from ..report_text import show_one_line
from ..site_command import SiteCommand

_ALL = click.Option(["--all", "every"], is_flag=True, help="Stop them all, batch jobs too.")


@click.command(
    "stop",
    cls=SiteCommand,
    groups={
        "Sessions": (_ALL,),
        "Login": settings.LOGIN,
        "Output": (VERBOSE,),
    },
)
@site_argument(required=False)
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site | None, session: str | None, every: bool) -> int:
    """End a session and give its GPUs back.

    Open tabs save their notebooks first. Variables are lost. It needs a SITE, a SESSION or --all,
    except in a project.

    \b
    Examples:
      # The session called exp
      gpunb stop exp
      # Your only session at a site
      gpunb stop zrek
      # Every session, at each site where this computer has left one
      gpunb stop --all
    """
    if every and session:
        raise bad_input(f"--all cannot go with {session!r}.", advice="Give only one of them.")
    if every:
        places = [login_settings(site)] if site else logins.remembered()
        run.catch_signals()
        return _stop_all(run, places, site.flags.get("profile") if site else None)
    if site is None:
        raise bad_input(
            "Missing argument 'SITE'.",
            advice="Give a session's name, or its site. 'gpunb list' shows them, and --all stops "
            f"them all.{why_no_site()}",
        )
    login = login_settings(site)
    run.catch_signals()
    with run.site_login(login) as site_login:
        with run.cancellation.allowed():
            node, profile = site_login.login_node(), site.flags.get("profile")
            chosen = choose(node, "stop", session, profile, damaged_too=True)
        _refuse_next_job(login, chosen, session)
        _stop(node, chosen)
        _say_how_it_went(run, node, [chosen])
    return 0


def _refuse_next_job(login: LoginSettings, session: Session, wanted: str | None) -> None:
    """Refuses the id of a renewal's queued job: the user does not mean to end the running one."""
    job = session.next
    if wanted and job and session.is_live and job.job_id == wanted:
        raise bad_input(
            f"Job {wanted} is only the next job of {session.id}. Nothing was stopped.",
            advice=f"To cancel it:  {command_for(login, 'renew', session.id, '--cancel')}\n"
            f"To stop both:  {command_for(login, 'stop', session.id)}",
        )


def _stop(node: LoginNode, session: Session) -> None:
    remove_redirect_page(session.id)
    if session.is_leaving:
        write(sys.stdout, f"{session.id} had already ended. {still_leaving(session)}")
    elif session.state is State.ENDED:
        write(sys.stdout, f"{session.id} had already ended. {session.ending.message}")
    else:
        write(sys.stdout, stop_for_user(node, session.id, bool(session.suspension)))
    release_ended(session.id)


def _say_how_it_went(run: Invocation, node: LoginNode, sessions: list[Session]) -> None:
    for session in sessions:
        if session.state is not State.ENDED and session.record.started:
            show_one_line(run.view, node, session.id)


def _stop_all(run: Invocation, places: list[LoginSettings], profile: str | None) -> int:
    """Stops every live session, going on past any failure. Returns the exit status."""
    outcomes: list[bool] = []
    for login in places:
        try:
            with run.site_login(login) as site_login:
                with run.cancellation.allowed():
                    live = _live_sessions(site_login.login_node(), profile)
                node = site_login.login_node()
                for session in live:  # so that they all shut down at once
                    node.request_stop(session.record.id, "")
                stopped = [session for session in live if _try_to_stop(run, node, session)]
                outcomes += [session in stopped for session in live]
                _say_how_it_went(run, node, stopped)
        except StopInterrupted:
            raise
        except Failure as failure:
            run.view.fail(failure)
            outcomes.append(False)
    if not outcomes:
        write(sys.stdout, "No session is live." if places else "No sessions known here.")
    return 0 if all(outcomes) else FAILED


def _live_sessions(node: LoginNode, profile: str | None) -> list[Session]:
    """The sessions to stop, queued ones first, so that none starts on the GPUs that are freed."""
    live = [
        session
        for session in all_sessions(node)
        if session.record.is_readable or session.record.is_damaged
        if session.state is not State.ENDED
        if profile in (None, session.record.description.profile)
    ]
    return sorted(live, key=lambda session: session.state is not State.QUEUED)


def _try_to_stop(run: Invocation, node: LoginNode, session: Session) -> bool:
    try:
        _stop(node, session)
    except StopInterrupted:
        raise
    except Failure as failure:
        run.view.fail(failure)
        return False
    return True
