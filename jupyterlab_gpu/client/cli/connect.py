"""gpunb connect"""

import click

from ..errors import bad_input
from ..sessions.claim import Claim
from ..sessions.connect import connect
from ..sessions.events import Notice, Submitted
from ..sites import settings
from ..sites.request import Request
from ..sites.site import Site
from . import browser, dry_run
from .invocation import Invocation
from .options import JSON, VERBOSE, SiteCommand, login_for, site_argument

_NEW = click.Option(["--new"], is_flag=True, help="Start another, even if an equal one is live.")
_DETACH = click.Option(["--detach"], is_flag=True, help="Queue the job and return.")


@click.command(
    "connect",
    cls=SiteCommand,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Session": (*settings.SESSION, _NEW, _DETACH),
        "Tunnel": settings.TUNNEL,
        "Output": (JSON, dry_run.OPTION, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(
    run: Invocation, site: Site, new: bool, detach: bool, only_show: bool, as_json: bool
) -> int:
    """Get a GPU node, start Jupyter there, and open it here.

    SITE is a preset or configured site ('gpunb sites' lists them), any ssh destination, or
    'local'. A live session with the same request is found again instead.

    \b
    gpunb connect zrek --k40
    gpunb connect me@login.example.org -G A100:2 -t 4h --conda torch
    """
    request = site.request()
    if only_show:
        dry_run.show(run, site, request, as_json)
        return 0
    if detach and site.flags.get("forwards"):
        raise bad_input(
            "--detach opens no tunnel for --forward.", advice="Give it to 'gpunb attach' instead."
        )
    login = login_for(site)
    run.signals.install()
    with run.visit(login) as visit, browser.opener(request, run.view) as open_browser:
        claim = Claim(visit)
        if detach:
            _queue(claim, request, new)
            return 0
        return connect(
            claim, lambda: claim.start(request, new), request, request.port, open_browser
        )


def _queue(claim: Claim, request: Request, new: bool) -> None:
    with claim.unless_abandoned():
        session = claim.await_acceptance(claim.start(request, new))
    if not claim.ours:
        claim.visit.view.show(Submitted(session.id, session.job_id))
    claim.visit.view.show(Notice(claim.next_steps()))
