"""gpunb logs"""

import sys

import click

from ..sessions.cluster import LOGS
from ..sessions.find import choose
from ..sessions.follow import check_could_start, follow
from ..sites import settings
from ..sites.site import Site
from .invocation import Invocation
from .options import VERBOSE, SiteCommand, login_for, site_argument
from .output import has_gone, write, write_log

_LONGEST_LOG = 16 * 1024 * 1024
_FOLLOW = click.Option(["-f", "--follow", "follows"], is_flag=True, help="Go on until it ends.")


@click.command(
    "logs", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (_FOLLOW, VERBOSE)}
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, follows: bool) -> None:
    """Print what a session's job and its Jupyter have logged, up to the last 16 MB.

    SESSION is its id, its --name or its job id. Left out, it is the only live session, or else
    the latest.
    """
    with run.visit(login_for(site)) as visit:
        chosen = choose(visit.cluster(), "logs", session, site.flags.get("profile"))
        if follows:
            ended = follow(visit.cluster(), chosen, LOGS, _show)
            check_could_start(visit.cluster(), ended)
            write(sys.stderr, ended.ending.message)
            return
        log = visit.cluster().log(chosen.id, _LONGEST_LOG)
    if log:
        write_log(sys.stdout, log)
    else:
        write(sys.stderr, f"{chosen.id} is {chosen.state.value}, and has logged nothing.")


def _show(text: str) -> None:
    write_log(sys.stdout, text)
    if has_gone(sys.stdout):
        raise click.exceptions.Exit
