"""`gpunb attach`: opens a session that exists."""

import click

from ...sessions.choose import HasEnded, as_served, choose_notebook
from ...sites import settings
from ...sites.site import Site
from ..attached import serving_here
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
        "On this computer": (BACKGROUND, *settings.TUNNEL),
        "Login": settings.LOGIN,
        "Output": (JSON, VERBOSE),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(
    run: Invocation, site: Site, session: str | None, background: bool, as_json: bool
) -> int:
    """Connect this terminal to a session that is running or queued, and open it.

    Any computer may have started it. The command keeps running, to keep you connected. 'gpunb open'
    needs no terminal kept open.

    \b
    Examples:
      # Come back to the session called exp
      gpunb attach exp
      # One that you started from another computer, by its job id
      gpunb attach me@login.example.org 4711
    """
    request = site.request()
    with attaching(run, login_settings(site), request, background) as attacher:
        with run.cancellation.allowed():
            node = attacher.owner.login_node()
            served, profile = serving_here(site, session), site.flags.get("profile")
            try:
                chosen = as_served(node, served.session) if served else None
                chosen = chosen or choose_notebook(node, "attach", session, profile)
            except HasEnded as ended:
                return report_ended(run, ended)
        port = first_port(chosen.id, request, "port" in site.flags)
        return attacher.attach(lambda: attacher.owner.adopt(chosen), port)
