"""`gpunb open`: shows a session in the browser, and attaches it in the background if need be."""

import sys

import click

from ...sites import settings
from ...sites.site import Site
from ..attached import serving_here
from ..browser import open_in_browser
from ..invocation import Invocation
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command(
    "open",
    cls=SiteCommand,
    groups={
        "On this computer": (settings.NO_BROWSER,),
        "Login": settings.LOGIN,
        "Output": (VERBOSE,),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None) -> int:
    """Show a session in your browser, and print its address.

    If this computer is not connected to the session, gpunb connects in the background first. It
    asks for your password or code if it has to log in again.

    \b
    Examples:
      # Your only session
      gpunb open
      # Just print the address of the session called exp
      gpunb open exp --no-browser
    """
    attachment = serving_here(site, session)
    if attachment is None:
        from ...sessions.choose import HasEnded  # these take as long to import as all the rest
        from ..attach_on_demand import ensure_attached
        from ..attaching import report_ended

        try:
            attachment = ensure_attached(run, site, session, "open")
        except HasEnded as ended:
            return report_ended(run, ended)
    if attachment.url is None:
        write(sys.stderr, f"{attachment.session} is connected, but has no Jupyter to show.")
        return 0
    write(sys.stdout, attachment.url)
    if not site.request().no_browser:
        open_in_browser(run.view, lambda: str(attachment.ask("page")["address"]))
    return 0
