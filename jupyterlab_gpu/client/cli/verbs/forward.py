"""`gpunb forward`: serves a port of a session's job on this computer, and prints its address."""

import re
import sys

import click

from ...attach.host_names import page_address
from ...errors import Failure, bad_input
from ...sites import settings
from ...sites.request import Forward
from ...sites.site import Site
from ..attach_on_demand import ensure_attached
from ..invocation import Invocation
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


class _PortLast(SiteCommand):
    """Takes the last argument for the port, however many of SITE and SESSION come before it."""

    def invoke(self, ctx: click.Context) -> object:
        names = ("site", "session", "wanted")
        words = [word for name in names if (word := ctx.params[name]) is not None]
        last = words.pop() if words else None
        wanted = _parse(last)
        site, session = [*words, None, None][:2]
        ctx.params.update(site=site, session=session, wanted=wanted)
        try:
            return super().invoke(ctx)
        except Failure as failure:  # what suggests a command knows nothing of the port
            failure.advice = re.sub(r"gpunb forward .*", rf"\g<0> {last}", failure.advice)
            raise


def _parse(word: str | None) -> Forward:
    try:
        [forward] = settings.ALL["forwards"].check([word or "none"])
    except ValueError as error:
        what = f"The last argument must be a port, not {word!r}." if word else "Missing PORT."
        raise bad_input(what, advice=str(error)) from error
    return Forward(*forward)


@click.command("forward", cls=_PortLast, groups={"Login": settings.LOGIN, "Output": (VERBOSE,)})
@site_argument()
@click.argument("session", required=False)
@click.argument("wanted", required=False, metavar="[LOCAL:]PORT")
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, wanted: Forward) -> None:
    """Reach a port of a session's job from this computer, and print its address.

    PORT is the port in the job. Here it gets the first free port from LOCAL, or else from PORT. The
    program may start later, and the job may be a batch job. If this computer is not connected to
    the session, gpunb connects in the background first.

    \b
    Examples:
      # TensorBoard, in your only session
      gpunb forward 6006
      # Dask's dashboard in the session called exp, on port 18787 here
      gpunb forward exp 18787:8787
    """
    attachment = ensure_attached(run, site, session, "forward")
    local = attachment.ask("forward", local=wanted.local, port=wanted.port)["local_port"]
    if wanted.local not in (wanted.port, local):
        write(sys.stderr, f"Port {wanted.local} cannot be had on this computer, so it has {local}.")
    write(sys.stdout, page_address(local))
