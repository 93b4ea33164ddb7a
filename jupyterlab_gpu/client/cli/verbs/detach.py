"""`gpunb detach`: has this computer let go of a session, which goes on."""

import sys
from contextlib import suppress

import click

from ...control.attachments import Attachment
from ...errors import bad_input, say_which
from ...sites import settings
from ...sites.site import Site
from ...state import held, known
from ...state.projects import sites_here
from ...state.short_commands import is_site, short_command
from ..attached import attached_here
from ..event_text import SYNC_HAS_ENDED
from ..invocation import Invocation
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command("detach", cls=SiteCommand, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument(required=False)
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site | None, session: str | None) -> None:
    """Disconnect this computer from a session. Its job goes on, and keeps its GPUs.

    It needs no login. 'gpunb open' connects again, and 'gpunb stop' ends the job.

    \b
    Examples:
      # The only session that this computer is connected to
      gpunb detach
      # The session called exp
      gpunb detach exp
    """
    found = attached_here(site, session)
    ids = sorted({each.session for each in found})
    if len(ids) > 1:
        what = f"{len(ids)} sessions are attached to this computer."
        raise say_which(what, ids, f"gpunb detach {ids[-1]}")
    if not ids:
        if site:
            _refuse_unknown(site, session)
        of_site = f" of {site.name}" if site else ""
        which = f"{session} is not" if session else f"No session{of_site} is"
        write(sys.stdout, f"{which} attached to this computer.")
        return
    hold = held.with_id(ids[0])
    for each in found:
        _detach(each)
    open_it, stop_it = (short_command(verb, ids[0]) for verb in ("open", "stop"))
    steps = f"To get to it: {open_it}\nTo end it:    {stop_it}"
    write(sys.stdout, f"Detached {ids[0]}. Its job goes on.\n{steps}")
    if hold and hold.sync:
        write(sys.stdout, SYNC_HAS_ENDED)


def _refuse_unknown(site: Site, session: str | None) -> None:
    """Refuses a mistyped name, which would otherwise pass for a session that is detached."""
    is_known = known.called(session) if session else is_site(site.name, sites_here())
    if not is_known:
        raise bad_input(
            f"This computer knows no session called {session or site.name}.",
            advice="'gpunb list' shows which are attached.",
        )


def _detach(attachment: Attachment) -> None:
    with suppress(OSError), attachment.address.connect() as channel:  # it may exit, not reply
        channel.ask("detach")
