"""`gpunb url`: prints the address of a session that is attached here."""

import sys
from urllib.parse import urlsplit

import click

from ...attach import address
from ...control.attachments import NEEDS_LOGIN, WAITING
from ...errors import Failure
from ...sessions.choose import choose_notebook
from ...sites import settings
from ...sites.site import Site
from ...state.short_commands import command_for, short_command
from ..attached import attachment_called, await_reconnection
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command("url", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> None:
    """Print a session's address, for VS Code's "Existing Jupyter Server" and other clients.

    The address includes Jupyter's token, so keep it private. It works while this computer is
    connected to the session.

    \b
    Example:
      # The address of the session called exp
      gpunb url exp
    """
    write(sys.stdout, _from_attachment(site, session) or _from_cluster(run, site, session))


def _from_attachment(site: Site, wanted: str | None) -> str | None:
    """The address, if it can be had with no login."""
    if not (attachment := attachment_called(site, wanted)):
        return None
    is_elsewhere = any(
        site.flags.get(k) not in (None, attachment.login[k]) for k in ("host", "user")
    )
    if is_elsewhere or not attachment.url or attachment.phase == WAITING:
        return None
    if attachment.phase == NEEDS_LOGIN:
        open_it = short_command("open", attachment.session)
        write(sys.stderr, f"It will answer once you have logged in again: {open_it}")
    page = urlsplit(attachment.url)
    return f"{page.scheme}://{page.netloc}/{attachment.session}/?{page.query}"


def _from_cluster(run: Invocation, site: Site, wanted: str | None) -> str:
    with run.site_login(login_settings(site)) as site_login:
        chosen = choose_notebook(site_login.login_node(), "url", wanted, site.flags.get("profile"))
        if chosen.record.ready:
            await_reconnection(chosen.id)
    port, (token, _) = address.served_port(chosen.id), chosen.record.secrets
    if port and token:
        return f"{address.base_url(chosen.id, port)}?token={token}"
    open_it = command_for(site_login.login, "open", chosen.id, "--no-browser")
    if not chosen.record.ready:
        raise Failure(
            f"{chosen.id} is {chosen.state.value}, so its address does not answer yet.",
            advice=f"Ask again once it is ready. This waits for that: {open_it}",
        )
    raise Failure(
        f"{chosen.id} is {chosen.state.value}, but this computer is not connected to it.",
        advice=f"Connect it, then ask again: {open_it}",
    )
