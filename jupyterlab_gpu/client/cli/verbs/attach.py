"""`gpunb attach`: opens a session that exists."""

import click

from ...sessions.choose import HasEnded, choose_notebook
from ...sites import settings
from ...sites.site import Site
from ..attaching import attaching, first_port, report_ended
from ..invocation import Invocation
from ..login import login_settings
from ..options import BACKGROUND, JSON, VERBOSE, site_argument
from ..site_command import Reports, SiteCommand


@click.command(
    "attach",
    cls=SiteCommand,
    reports=Reports.SESSION,
    groups={
        "Login": settings.LOGIN,
        "Session": (BACKGROUND,),
        "Tunnel": settings.TUNNEL,
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(
    run: Invocation, site: Site, session: str | None, background: bool, as_json: bool
) -> int:
    """Open a session that is running or queued, whichever computer started it.

    SESSION is its id, its --name or its job id, and may be left out when there is only one.
    A name or id that this computer knows needs no SITE.
    """
    request = site.request()
    with attaching(run, login_settings(site), request, background) as it:
        with run.cancellation.allowed():
            node = it.owner.login_node()
            try:
                chosen = choose_notebook(node, "attach", session, site.flags.get("profile"))
            except HasEnded as ended:
                return report_ended(run, ended)
        port = first_port(chosen.id, request, "port" in site.flags)
        return it.attach(lambda: it.owner.adopt(chosen), port)
