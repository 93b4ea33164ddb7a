"""The --dry-run of `connect` and `submit`: prints what would be submitted."""

import json
import sys
from contextlib import ExitStack

import click

from .. import shell
from ..events import Notice
from ..launch.plan import fit_to_cluster, make_plan
from ..launch.project_environment import as_if_built
from ..launch.submit import new_session_id
from ..remote.login_node import LoginNode
from ..sites.request import Request
from ..sites.site import Site
from .invocation import Invocation
from .login import login_settings
from .output import write

OPTION = click.Option(
    ["--dry-run", "is_dry_run"], is_flag=True, help="Only print what would be submitted."
)


def show(
    run: Invocation, site: Site, request: Request, as_json: bool, node: LoginNode | None = None
) -> None:
    """Prints the submit command and the scripts. It logs in only if it must ask the cluster."""
    with ExitStack() as stack:

        def get_node() -> LoginNode:
            nonlocal node
            node = node or stack.enter_context(run.site_login(login_settings(site))).login_node()
            return node

        plan = make_plan(as_if_built(request), get_node)
        if plan.scheduler.needs_fit(plan.request.resources):
            plan = fit_to_cluster(plan, get_node())
    for warning in plan.request.warnings:
        run.view.show(Notice(warning, warning=True))
    session_id = new_session_id(request)
    submit, scripts = plan.command(session_id), plan.scripts(session_id)
    if as_json:
        write(sys.stdout, json.dumps({"command": submit, "scripts": scripts}))
        return
    write(sys.stdout, f"# Submitted from the session's folder:\n{shell.words(submit)}")
    for name, script in scripts.items():
        write(sys.stdout, f"\n# ---- {name}\n{script}", end="")
