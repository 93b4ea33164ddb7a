"""gpunb stop"""

import sys

import click

from ..schedulers.scheduler import State
from ..sessions.find import choose
from ..sessions.stop import stop_for_user
from ..sites import settings
from ..sites.site import Site
from . import browser
from .invocation import Invocation
from .options import VERBOSE, SiteCommand, login_for, site_argument
from .output import write


@click.command("stop", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """End a session and give its GPUs back. Unsaved notebooks are lost.

    SESSION is its id, its --name or its job id, and may be left out when there is only one.
    """
    login = login_for(site)
    run.signals.install()
    with run.visit(login) as visit:
        with run.signals.allowed():
            chosen = choose(visit.cluster(), "stop", session, site.flags.get("profile"))
        browser.remove_page(chosen.id)
        if chosen.state is State.ENDED:
            write(sys.stdout, f"{chosen.id} had already ended. {chosen.ending.message}")
        else:
            stop_for_user(visit.cluster(), chosen.id, run.signals)
            write(sys.stdout, f"Stopped {chosen.id}. Its job has ended.")
