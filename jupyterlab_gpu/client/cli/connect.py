"""gpunb connect"""

import json
import sys
from contextlib import ExitStack

import click

from .. import shell
from ..errors import bad_input
from ..sessions.claim import Claim
from ..sessions.connect import connect
from ..sessions.events import Notice, Submitted
from ..sessions.plan import make_plan
from ..sessions.record import new_id
from ..sessions.visit import Visit
from ..sites import settings
from ..sites.request import Request
from ..sites.site import Site
from . import browser
from .invocation import Invocation
from .options import JSON, VERBOSE, SiteCommand, login_for
from .output import write

_NEW = click.Option(["--new"], is_flag=True, help="Start another, even if an equal one is live.")
_DETACH = click.Option(["--detach"], is_flag=True, help="Queue the job and return.")
_DRY_RUN = click.Option(["--dry-run"], is_flag=True, help="Print what would be submitted.")


@click.command(
    "connect",
    cls=SiteCommand,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Session": (*settings.SESSION, _NEW, _DETACH),
        "Tunnel": settings.TUNNEL,
        "Output": (JSON, _DRY_RUN, VERBOSE),
    },
)
@click.argument("site")
@click.pass_obj
def command(
    run: Invocation, site: Site, new: bool, detach: bool, dry_run: bool, as_json: bool
) -> int:
    """Get a GPU node, start Jupyter there, and open it here.

    SITE is a preset or configured site ('gpunb sites' lists them), any ssh destination, or
    'local'. A live session with the same request is found again instead.

    \b
    gpunb connect zrek --k40
    gpunb connect me@login.example.org -G A100:2 -t 4h --conda torch
    """
    request = site.request()
    if dry_run:
        _dry_run(run, site, request, as_json)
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


def _dry_run(run: Invocation, site: Site, request: Request, as_json: bool) -> None:
    """Logs in only to learn what the request leaves open, so it may not even need a host."""
    with ExitStack() as stack:
        visits: list[Visit] = []

        def visit() -> Visit:
            if not visits:
                visits.append(stack.enter_context(run.visit(login_for(site))))
            return visits[0]

        plan = make_plan(request, lambda: visit().cluster())
    for warning in request.warnings:
        run.view.show(Notice(warning, warning=True))
    submit = plan.command(new_id(request))
    if as_json:
        write(sys.stdout, json.dumps({"command": submit, "scripts": plan.scripts()}))
        return
    write(sys.stdout, f"# Submitted from the session's folder:\n{shell.words(submit)}")
    for name, script in plan.scripts().items():
        write(sys.stdout, f"\n# ---- {name}\n{script}", end="")
