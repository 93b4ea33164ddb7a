"""`gpunb stop`: ends a session."""

import sys

import click

from ...schedulers.queue import State
from ...sessions.choose import choose
from ...sessions.stop import stop_for_user
from ...sites import settings
from ...sites.site import Site
from .. import browser
from ..invocation import Invocation
from ..options import VERBOSE, SiteCommand, login_settings, site_argument
from ..output import write


@click.command("stop", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """End a session and give its GPUs back. Unsaved notebooks are lost.

    SESSION is its id, its --name or its job id, and may be left out when there is only one.
    """
    login = login_settings(site)
    run.catch_signals()
    with run.site_login(login) as site_login:
        with run.cancellation.allowed():
            chosen = choose(site_login.login_node(), "stop", session, site.flags.get("profile"))
        browser.remove_redirect_page(chosen.id)
        if chosen.state is State.ENDED:
            write(sys.stdout, f"{chosen.id} had already ended. {chosen.ending.message}")
        else:
            stop_for_user(site_login.login_node(), chosen.id)
            write(sys.stdout, f"Stopped {chosen.id}. Its job has ended.")
