"""Checks all that a session needs, short of a job. No finding holds a secret."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from .. import shell
from ..errors import Failure
from ..sessions import launch, scripts
from ..sessions.cluster import Cluster
from ..sessions.look import ask_inside, look, read_offers
from ..sessions.plan import check_scheduler, make_plan, scheduler_of
from ..sessions.visit import Visit
from ..sites.request import Request
from ..ssh.connection import Unreachable
from ..units import format_size
from .discovery import fits_sidebar

OK, WARNING, FAILED, SKIPPED = "ok", "warning", "failed", "skipped"
_ENOUGH_MEGABYTES = 100


@dataclass(frozen=True)
class Finding:
    result: str
    message: str
    advice: str | None = None
    check: str = ""


def examine(visit: Visit, request: Request) -> Iterator[Finding]:
    checks: dict[str, Callable[[Cluster, Request], Finding]] = {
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
            yield replace(check(visit.cluster(), request), check=name)
        except Failure as failure:
            message = "\n".join(filter(None, [failure.what, failure.evidence]))
            yield Finding(FAILED, message, failure.advice, name)
            no_payload = name == "quota" and not visit.cluster().has_payload
            if name == "login" or no_payload or isinstance(failure, Unreachable):
                obstacle = name


def _login(cluster: Cluster, _: Request) -> Finding:
    return Finding(OK, f"{cluster.user} on {cluster.host}")


def _forwarding(cluster: Cluster, request: Request) -> Finding:
    if not request.check_forwarding:
        return Finding(SKIPPED, "The site's check_forwarding is false.")
    launch.check_forwarding(cluster)
    return Finding(OK, "allowed" if cluster.login.host else "not needed")


def _scheduler(cluster: Cluster, request: Request) -> Finding:
    scheduler = scheduler_of(request, lambda: cluster)
    check_scheduler(scheduler, cluster)
    make_plan(request, lambda: cluster)
    if scheduler.name == "none":
        return Finding(OK, "none: sessions run on this machine itself")
    offers = read_offers(cluster, scheduler.name, None)
    kinds = list(dict.fromkeys(offer.kind for offer in offers))
    see = f"See what there is with: {shell.words(cluster.login.command('gpus'))}"
    if not kinds:
        return Finding(
            WARNING, f"{scheduler.title} shows no GPUs.", "Try the site's GPU login node."
        )
    wanted = request.resources.gpus
    if scheduler.name == "slurm" and wanted and wanted.kind and wanted.number:
        places = set((request.resources.partition or "").split(",")) - {""}
        there = {o.kind.lower() for o in offers if not places or o.place in places}
        if wanted.kind.lower() not in there:
            return Finding(FAILED, f"Slurm shows no {wanted.kind} where this site asks.", see)
    return Finding(OK, f"{scheduler.title}, with {', '.join(kinds)}")


def _quota(cluster: Cluster, _: Request) -> Finding:
    rooms = look(cluster, "room")
    cluster.check_writable(f"{cluster.state_dir}/payload")
    folder, free = min(
        ((row[0], int(row[1]) // 1024) for row in rooms if row[1].isdecimal()),
        key=lambda pair: pair[1],
        default=(cluster.state_dir, None),
    )
    advice = "Free some space. Jupyter cannot save a notebook without it."
    if any(row[2] for row in rooms):
        return Finding(WARNING, "'quota' says that you are over a limit.", advice)
    if free is not None and free < _ENOUGH_MEGABYTES:
        return Finding(WARNING, f"Only {format_size(free)} is free in {folder}.", advice)
    return Finding(OK, f"{cluster.state_dir} can be written")


def _python(cluster: Cluster, request: Request) -> Finding:
    if rows := look(cluster, "python", request.python):
        return Finding(OK, "{1} at {0}".format(*rows[0]))
    if request.python:
        what = f"The site's python, {request.python}, is not Python 3.6 or newer with ssl."
        return Finding(FAILED, what, "Correct the site's 'python' key, or remove it.")
    return Finding(
        WARNING,
        "The system has no Python 3.6 or newer with ssl, so the environment must have one.",
        "Or set the site's 'python' key to the path of one.",
    )


def _jupyter(cluster: Cluster, request: Request) -> Finding:
    install = f"Run: {shell.words(cluster.login.command('install'))}"
    try:
        rows, warnings = ask_inside(cluster, request, f"/bin/sh {scripts.NODE}/look-at-jupyter.sh")
    except Failure as failure:
        if request.environment.container and "not found in this" in failure.what:
            private = [row for row in look(cluster, "environments") if row[0] == "private"]
            if private:
                return Finding(OK, f"JupyterLab {private[0][2]} in {private[0][1]}")
        failure.advice += " This was tried on the login node, which may lack what the nodes have."
        raise
    if not rows:
        return Finding(FAILED, "The environment ended before it could be asked.", "Check --pre.")
    server, lab, classic = rows[0]
    if re.match(r"[0-3]\.|4\.[0-2]\.", classic):
        return Finding(FAILED, f"Notebook {classic} at {server} cannot ask for a token.", install)
    if not (lab or classic):
        return Finding(FAILED, f"{server} does not start.", install)
    found = f"JupyterLab {lab} at {server}" if lab else f"Notebook {classic} at {server}"
    if not fits_sidebar(lab):
        return Finding(WARNING, f"{found} is too old for the sidebar.", install)
    return Finding(WARNING, found, " ".join(warnings)) if warnings else Finding(OK, found)
