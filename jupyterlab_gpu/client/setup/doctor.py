"""Checks all that a session needs, short of a job. No finding holds a secret."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...hooks.lab_version import fits_sidebar
from ..errors import Failure
from ..launch.plan import find_scheduler, make_plan
from ..launch.submit import check_forwarding
from ..remote import inspection
from ..remote.login_node import LoginNode
from ..remote.site_login import SiteLogin
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..units import format_size

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_ENOUGH_MEGABYTES = 100


@dataclass(frozen=True)
class Finding:
    result: str
    message: str
    advice: str | None = None
    check: str = ""


def examine(site: SiteLogin, request: Request) -> Iterator[Finding]:
    """Runs each check in turn, and skips those that an earlier failure makes impossible."""
    checks: dict[str, Callable[[LoginNode, Request], Finding]] = {
        "login": _login,
        "forwarding": _forwarding,
        "scheduler": _scheduler,
        "quota": _quota,
        "python": _python,
        "jupyter": _jupyter,
    }
    obstacle = None
    for name, check in checks.items():
        if obstacle:
            yield Finding(SKIPPED, f"It needs the {obstacle} check to pass.", check=name)
            continue
        try:
            yield replace(check(site.login_node(), request), check=name)
        except Failure as failure:
            message = "\n".join(filter(None, [failure.what, failure.evidence]))
            yield Finding(FAILED, message, failure.advice, name)
            no_payload = name == "quota" and not site.login_node().has_payload
            if name == "login" or no_payload or isinstance(failure, Unreachable):
                obstacle = name


def _login(node: LoginNode, _: Request) -> Finding:
    return Finding(OK, f"{node.survey.user} on {node.survey.host}")


def _forwarding(node: LoginNode, request: Request) -> Finding:
    if not request.check_forwarding:
        return Finding(SKIPPED, "The site's check_forwarding is false.")
    check_forwarding(node)
    return Finding(OK, "allowed" if node.login.host else "not needed")


def _scheduler(node: LoginNode, request: Request) -> Finding:
    scheduler = find_scheduler(request, node.survey)
    make_plan(request, lambda: node)
    if not scheduler.has_queue:
        return Finding(OK, "none: sessions run on this machine itself")
    pools = scheduler.gpu_pools(node.ask)
    kinds = list(dict.fromkeys(pool.kind for pool in pools))
    if not kinds:
        return Finding(
            WARNING, f"{scheduler.title} shows no GPUs.", "Try the site's GPU login node."
        )
    wanted = request.resources.gpus
    if scheduler.lists_gpu_types and wanted and wanted.kind and wanted.number:
        places = set((request.resources.partition or "").split(",")) - {""}
        there = {pool.kind.lower() for pool in pools if not places or pool.place in places}
        if wanted.kind.lower() not in there:
            what = f"{scheduler.title} shows no {wanted.kind} where this site asks."
            see = f"See what there is with: {node.login.command_line('gpus')}"
            return Finding(FAILED, what, see)
    return Finding(OK, f"{scheduler.title}, with {', '.join(kinds)}")


def _quota(node: LoginNode, _: Request) -> Finding:
    disks, state_dir = inspection.find_disk_space(node), node.survey.state_dir
    node.check_writable(f"{state_dir}/payload")
    advice = "Free some space. Jupyter cannot save a notebook without it."
    if any(disk.is_over_quota for disk in disks):
        return Finding(WARNING, "'quota' says that you are over a limit.", advice)
    known = {d.folder: d.free_megabytes for d in disks if d.free_megabytes is not None}
    for folder, free in sorted(known.items(), key=lambda pair: pair[1]):
        if free < _ENOUGH_MEGABYTES:
            return Finding(WARNING, f"Only {format_size(free)} is free in {folder}.", advice)
    return Finding(OK, f"{state_dir} can be written")


def _python(node: LoginNode, request: Request) -> Finding:
    if python := inspection.find_python(node, request.python):
        return Finding(OK, f"{python.version} at {python.path}")
    if request.python:
        what = f"The site's python, {request.python}, is not Python 3.6 or newer with ssl."
        return Finding(FAILED, what, "Correct the site's 'python' key, or remove it.")
    return Finding(
        WARNING,
        "The system has no Python 3.6 or newer with ssl, so the environment must have one.",
        "Or set the site's 'python' key to the path of one.",
    )


def _jupyter(node: LoginNode, request: Request) -> Finding:
    install = f"Run: {node.login.command_line('install')}"
    try:
        jupyter = inspection.find_jupyter(node, request)
    except Failure as failure:
        if request.environment.container and "not found in this" in failure.what:
            for each in inspection.find_environments(node):
                if each.kind == "private":
                    return Finding(OK, f"JupyterLab {each.version} in {each.place}")
        failure.advice += " This was tried on the login node, which may lack what the nodes have."
        raise
    if jupyter is None:
        return Finding(FAILED, "The environment ended before it could be asked.", "Check --pre.")
    server, lab, classic = jupyter.path, jupyter.lab_version, jupyter.notebook_version
    if re.match(r"[0-3]\.|4\.[0-2]\.", classic):
        return Finding(FAILED, f"Notebook {classic} at {server} cannot ask for a token.", install)
    if not (lab or classic):
        return Finding(FAILED, f"{server} does not start.", install)
    found = f"JupyterLab {lab} at {server}" if lab else f"Notebook {classic} at {server}"
    if not fits_sidebar(lab):
        return Finding(WARNING, f"{found} is too old for the sidebar.", install)
    advice = " ".join(jupyter.warnings)
    return Finding(WARNING, found, advice) if advice else Finding(OK, found)
