"""--dry-run"""

import json
import sys
from contextlib import ExitStack

import click

from .. import shell
from ..sessions.cluster import Cluster
from ..sessions.events import Notice
from ..sessions.plan import make_plan
from ..sessions.record import new_id
from ..sessions.visit import Visit
from ..sites.request import Request
from ..sites.site import Site
from .invocation import Invocation
from .options import login_for
from .output import write

OPTION = click.Option(
    ["--dry-run", "only_show"], is_flag=True, help="Print what would be submitted."
)


def show(
    run: Invocation, site: Site, request: Request, as_json: bool, visit: Visit | None = None
) -> None:
    """Logs in only to learn what the request leaves open, so it may not even need a host."""
    with ExitStack() as stack:

        def cluster() -> Cluster:
            nonlocal visit
            visit = visit or stack.enter_context(run.visit(login_for(site)))
            return visit.cluster()

        plan = make_plan(request, cluster)
    for warning in request.warnings:
        run.view.show(Notice(warning, warning=True))
    session_id = new_id(request)
    submit, scripts = plan.command(session_id), plan.scripts(session_id)
    if as_json:
        write(sys.stdout, json.dumps({"command": submit, "scripts": scripts}))
        return
    write(sys.stdout, f"# Submitted from the session's folder:\n{shell.words(submit)}")
    for name, script in scripts.items():
        write(sys.stdout, f"\n# ---- {name}\n{script}", end="")
