"""gpunb connect"""

import json
import sys
from contextlib import ExitStack

import click

from .. import shell
from ..sessions.connect import Connect
from ..sessions.events import Notice, Ready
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
_DRY_RUN = click.Option(["--dry-run"], is_flag=True, help="Print what would be submitted.")


@click.command(
    "connect",
    cls=SiteCommand,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Session": (*settings.SESSION, _NEW),
        "Output": (JSON, _DRY_RUN, VERBOSE),
    },
)
@click.argument("site")
@click.pass_obj
def command(run: Invocation, site: Site, new: bool, dry_run: bool, as_json: bool) -> int:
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
    login = login_for(site)
    run.signals.install()
    with Visit(login, run.view) as visit, ExitStack() as pages:

        def open_browser(ready: Ready) -> None:
            pages.callback(browser.remove_page, ready.session)
            try:
                if not request.no_browser:
                    browser.open_page(ready.session, ready.url)
            except OSError as error:
                run.view.show(Notice(f"Open the URL yourself: {error}", warning=True))

        return Connect(visit, run.view, run.signals).run(request, new, open_browser)


def _dry_run(run: Invocation, site: Site, request: Request, as_json: bool) -> None:
    """Logs in only to learn what the request leaves open, so it may not even need a host."""
    with ExitStack() as stack:
        visits: list[Visit] = []

        def visit() -> Visit:
            if not visits:
                visits.append(stack.enter_context(Visit(login_for(site), run.view)))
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
