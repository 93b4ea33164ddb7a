"""gpunb logs"""

import sys

import click

from ..sessions.find import choose
from ..sites import settings
from ..sites.site import Site
from .invocation import Invocation
from .options import VERBOSE, SiteCommand, login_for
from .output import write

_LONGEST_LOG = 16 * 1024 * 1024


@click.command("logs", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@click.argument("site")
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """Print what a session's job and its Jupyter have logged, up to the last 16 MB.

    SESSION is its id, its --name or its job id. Left out, it is the only live session, or else
    the latest.
    """
    with run.visit(login_for(site)) as visit:
        chosen = choose(visit.cluster(), "logs", session, site.flags.get("profile"))
        log = visit.cluster().log(chosen.id, _LONGEST_LOG)
    if log:
        write(sys.stdout, log, end="")
    else:
        write(sys.stderr, f"{chosen.id} is {chosen.state.value}, and has logged nothing.")
