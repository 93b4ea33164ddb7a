"""Checks all that a session needs, short of a job. No finding holds a secret."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...hooks.lab_version import fits_sidebar
from ..errors import Failure, one_of
from ..launch.plan import find_scheduler, make_plan
from ..launch.submit import check_forwarding
from ..remote import inspection
from ..remote.login_node import LoginNode
from ..remote.site_login import SiteLogin
from ..schedulers.inventory import Trap
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..units import format_size
from .traps import read_login_facts, traps_of_login_node

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_ENOUGH_MEGABYTES = 100


@dataclass(frozen=True)
class Finding:
    result: str
    message: str
    advice: str | None = None
    check: str = ""


def examine(site: SiteLogin, request: Request) -> Iterator[Finding]:
    """The checks that every site gets, and then the traps that this one has."""
    results = {}
    for finding in _run_checks(site, request):
        results[finding.check] = finding.result
        yield finding
    if results["scheduler"] in (OK, WARNING):
        yield from _with_failure_as_finding(
            "request", _traps_of_scheduler(site.login_node(), request)
        )
    if results["python"] != SKIPPED:
        yield from _with_failure_as_finding(
            "profile", _traps_of_login_node(site.login_node(), request)
        )


def _run_checks(site: SiteLogin, request: Request) -> Iterator[Finding]:
    """Runs each check in turn, and skips those that an earlier failure makes impossible."""
    checks: dict[str, Callable[[LoginNode, Request], Finding]] = {
        "login": _check_login,
        "forwarding": _check_forwarding,
        "scheduler": _check_scheduler,
        "quota": _check_quota,
        "python": _check_python,
        "jupyter": _check_jupyter,
    }
    obstacle = None
    for name, check in checks.items():
        if obstacle:
            yield Finding(SKIPPED, f"It needs the {obstacle} check to pass.", check=name)
            continue
        try:
            yield replace(check(site.login_node(), request), check=name)
        except Failure as failure:
            yield _failed(name, failure)
            no_payload = name == "quota" and not site.login_node().has_payload
            if name == "login" or no_payload or isinstance(failure, Unreachable):
                obstacle = name


def _failed(check: str, failure: Failure) -> Finding:
    message = "\n".join(filter(None, [failure.what, failure.evidence]))
    return Finding(FAILED, message, failure.advice, check)


def _with_failure_as_finding(check: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except Failure as failure:
        yield _failed(check, failure)


def _traps_of_scheduler(node: LoginNode, request: Request) -> Iterator[Finding]:
    plan, ask, user = make_plan(request, lambda: node), functools.cache(node.ask), node.survey.user
    wanted = plan.request.resources
    resources, warnings = plan.scheduler.fit(wanted, ask)
    if refusal := plan.scheduler.refusal(resources, user, ask):
        result = FAILED if refusal.is_certain else WARNING
        yield Finding(result, refusal.reason, refusal.advice, "request")
    if wanted.gpus and not resources.gpus:
        advice = "Check in the site's guide that it has GPUs. %gpuinfo shows what a job got."
        yield Finding(WARNING, " ".join(warnings), advice, "gres")
    yield from map(_as_finding, plan.scheduler.traps(resources, user, ask))


def _traps_of_login_node(node: LoginNode, request: Request) -> Iterator[Finding]:
    scheduler = None
    with suppress(Failure):  # which the scheduler's own check has reported
        scheduler = find_scheduler(request, node.survey)
    yield from map(_as_finding, traps_of_login_node(read_login_facts(node), node.survey, scheduler))


def _as_finding(trap: Trap) -> Finding:
    return Finding(WARNING, trap.meaning, trap.advice, trap.name)


def _check_login(node: LoginNode, _: Request) -> Finding:
    return Finding(OK, f"{node.survey.user} on {node.survey.host}")


def _check_forwarding(node: LoginNode, request: Request) -> Finding:
    if not request.check_forwarding:
        return Finding(SKIPPED, "The site's check_forwarding is false.")
    check_forwarding(node)
    return Finding(OK, "allowed" if node.login.host else "not needed")


def _check_scheduler(node: LoginNode, request: Request) -> Finding:
    scheduler = find_scheduler(request, node.survey)
    make_plan(request, lambda: node)
    if not scheduler.has_queue:
        return Finding(OK, "none: sessions run on this machine itself")
    ask, arguments = functools.cache(node.ask), request.resources.scheduler_args
    pools = scheduler.gpu_pools(ask, arguments)
    kinds = list(dict.fromkeys(pool.kind for pool in pools))
    if not kinds:
        advice = "Try the site's GPU login node."
        if others := scheduler.uncounted_places(ask, arguments):
            advice = f"If its guide says that {one_of(others)} has some, use that partition."
        return Finding(WARNING, f"{scheduler.title} shows no GPUs.", advice)
    wanted = (
        scheduler.fit(request.resources, ask).resources.gpus if request.resources.gpus else None
    )
    if scheduler.lists_gpu_types and wanted and wanted.kind and wanted.number:
        places = set((request.resources.partition or "").split(",")) - {""}
        there = {pool.kind.lower() for pool in pools if not places or pool.place in places}
        if wanted.kind.lower() not in there:
            what = f"{scheduler.title} shows no {wanted.kind} where this site asks."
            see = f"See what there is with: {node.login.command_line('gpus')}"
            return Finding(FAILED, what, see)
    return Finding(OK, f"{scheduler.title}, with {', '.join(kinds)}")


def _check_quota(node: LoginNode, _: Request) -> Finding:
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


def _check_python(node: LoginNode, request: Request) -> Finding:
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


def _check_jupyter(node: LoginNode, request: Request) -> Finding:
    install = f"Run: {node.login.command_line('install')}"
    try:
        jupyter = inspection.find_jupyter(node, request)
    except Failure as failure:
        if request.project and request.dir and "cannot be entered" in failure.what:
            return _check_jupyter(node, replace(request, dir=None))  # the first push makes it
        if request.project and request.project.requirements and "not found in" in failure.what:
            return Finding(OK, "none yet, so 'gpunb connect' will install one")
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
