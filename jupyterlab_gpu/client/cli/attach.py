"""gpunb attach"""

import click

from ..sessions import addresses
from ..sessions.claim import Claim
from ..sessions.connect import connect
from ..sessions.find import choose_notebook
from ..sites import settings
from ..sites.site import Site
from . import browser
from .invocation import Invocation
from .options import JSON, VERBOSE, SiteCommand, login_for, site_argument


@click.command(
    "attach",
    cls=SiteCommand,
    groups={"Login": settings.LOGIN, "Tunnel": settings.TUNNEL, "Output": (JSON, VERBOSE)},
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, as_json: bool) -> int:
    """Open a session that is running or queued, whichever computer started it.

    SESSION is its id, its --name or its job id, and may be left out when there is only one.
    """
    request, login = site.request(), login_for(site)
    run.signals.install()
    with run.visit(login) as visit, browser.opener(request, run.view) as open_browser:
        with run.signals.allowed():
            chosen = choose_notebook(visit.cluster(), "attach", session, site.flags.get("profile"))
        # A tab that is still open comes back to life if the session gets its old port.
        earlier = [] if "port" in site.flags else addresses.remembered(chosen.id)
        claim, port = Claim(visit), next(iter(earlier), request.port)
        return connect(claim, lambda: claim.adopt(chosen), request, port, open_browser)
