"""`gpunb url`: prints the address of a session that is attached here."""

import sys

import click

from ...attach import address
from ...errors import Failure
from ...sessions.choose import choose_notebook
from ...sites import settings
from ...sites.site import Site
from ..invocation import Invocation
from ..options import VERBOSE, SiteCommand, login_settings, site_argument
from ..output import write


@click.command("url", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """Print a session's address, for VS Code's "Existing Jupyter Server" and other clients.

    It holds the token, and works while 'gpunb connect' or 'gpunb attach' runs on this computer.
    """
    with run.site_login(login_settings(site)) as site_login:
        chosen = choose_notebook(site_login.login_node(), "url", session, site.flags.get("profile"))
    port, (token, _) = address.served_port(chosen.id), chosen.record.secrets
    if not (port and token):
        attach = site_login.login.command_line("attach", chosen.id, "--no-browser")
        if not chosen.record.ready:
            raise Failure(
                f"{chosen.id} is {chosen.state.value}, so its address does not answer yet.",
                advice=f"Ask again once it is ready. This waits for that: {attach}",
            )
        raise Failure(
            f"{chosen.id} is {chosen.state.value}, but this computer is not connected to it.",
            advice=f"Keep this running in another terminal, then ask again: {attach}",
        )
    write(sys.stdout, f"{address.base_url(chosen.id, port)}?token={token}")
