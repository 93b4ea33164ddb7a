"""`gpunb attach`: opens a session that exists."""

import click

from ...attach.session_port import tell_pages_left_open
from ...launch.owner import SessionOwner
from ...sessions.choose import HasEnded, choose_notebook
from ...sites import settings
from ...sites.site import Site
from ...state import ports
from ..foreground import stay_attached
from ..invocation import Invocation
from ..options import JSON, VERBOSE, Reports, SiteCommand, login_settings, site_argument
from ..signal_choice import SignalChoice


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
    signals = SignalChoice(run)
    with run.site_login(login) as site_login:
        with run.cancellation.allowed():
            node = site_login.login_node()
            try:
                chosen = choose_notebook(node, "attach", session, site.flags.get("profile"))
            except HasEnded as ended:
                run.view.fail(ended)
                for port in ports.remembered(ended.session.id)[-1:]:
                    tell_pages_left_open(port, ended.session.id, ended.session.ending.reason)
                return ended.status
        # A tab that is still open comes back to life if the session gets its old port.
        earlier = [] if "port" in site.flags else ports.remembered(chosen.id)
        port = next(iter(earlier), request.port)
        owner = SessionOwner(site_login, signals.before_ready)
        return stay_attached(run, owner, lambda: owner.adopt(chosen), request, port)
