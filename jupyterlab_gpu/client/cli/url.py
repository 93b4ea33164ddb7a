"""gpunb url"""

import sys

import click

from .. import shell
from ..errors import Failure
from ..sessions import addresses
from ..sessions.find import choose_notebook
from ..sites import settings
from ..sites.site import Site
from .invocation import Invocation
from .options import VERBOSE, SiteCommand, login_for, site_argument
from .output import write


@click.command("url", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """Print a session's address, for VS Code's "Existing Jupyter Server" and other clients.

    It holds the token, and works while 'gpunb connect' or 'gpunb attach' runs on this computer.
    """
    with run.visit(login_for(site)) as visit:
        chosen = choose_notebook(visit.cluster(), "url", session, site.flags.get("profile"))
    port, (token, _) = addresses.served_port(chosen.id), chosen.record.credentials
    if not (port and token):
        attach = shell.words(visit.login.command("attach", chosen.id, "--no-browser"))
        raise Failure(
            f"{chosen.id} is {chosen.state.value}, but this computer is not connected to it.",
            advice=f"Keep this running in another terminal, then ask again: {attach}",
        )
    write(sys.stdout, f"{addresses.base_url(chosen.id, port)}?token={token}")
