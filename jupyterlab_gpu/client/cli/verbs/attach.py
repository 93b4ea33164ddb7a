"""`gpunb attach`: opens a session that exists."""

import click

from ...launch.owner import SessionOwner
from ...sessions.choose import choose_notebook
from ...sites import settings
from ...sites.site import Site
from ...state import ports
from ..foreground import stay_attached
from ..invocation import Invocation
from ..options import JSON, VERBOSE, Reports, SiteCommand, login_settings, site_argument


@click.command(
    "attach",
    cls=SiteCommand,
    reports=Reports.SESSION,
    groups={"Login": settings.LOGIN, "Tunnel": settings.TUNNEL, "Output": (JSON, VERBOSE)},
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, as_json: bool) -> int:
    """Open a session that is running or queued, whichever computer started it.

    SESSION is its id, its --name or its job id, and may be left out when there is only one.
    """
    request, login = site.request(), login_settings(site)
    run.catch_signals()
    with run.site_login(login) as site_login:
        with run.cancellation.allowed():
            chosen = choose_notebook(
                site_login.login_node(), "attach", session, site.flags.get("profile")
            )
        # A tab that is still open comes back to life if the session gets its old port.
        earlier = [] if "port" in site.flags else ports.remembered(chosen.id)
        owner, port = SessionOwner(site_login), next(iter(earlier), request.port)
        return stay_attached(run, owner, lambda: owner.adopt(chosen), request, port)
