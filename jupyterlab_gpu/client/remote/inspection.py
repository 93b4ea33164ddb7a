"""Asks the login node what it has: Pythons, disk space, Jupyters, GPUs. No job is needed.

The payload's scripts/inspect-*.sh answer, in rows of fields.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from ...hooks.lab_version import fits_sidebar
from ...record import files
from ...record.contents import read_problem
from .. import shell
from ..errors import Failure, tail
from ..sites.request import Request
from . import payload
from .environment import check_script, environment_script
from .login_node import LoginNode

_Row = list[str]


@dataclass(frozen=True)
class FoundPython:
    path: str
    version: str  # as `python -V` prints it


@dataclass(frozen=True)
class DiskSpace:
    folder: str
    free_megabytes: int | None
    is_over_quota: bool


@dataclass(frozen=True)
class FoundEnvironment:
    """An environment with Jupyter, or at least a kernel."""

    kind: str  # `modules`, `conda` or `venv`; `path` needs nothing; `private` is install's
    place: str
    version: str  # JupyterLab's, or `classic`, or `kernel`

    @property
    def fits_sidebar(self) -> bool:
        return fits_sidebar(self.version)

    @property
    def description(self) -> str:
        words = {"classic": "the classic notebook", "kernel": "a kernel, and no server"}
        return words.get(self.version, f"JupyterLab {self.version}")


@dataclass(frozen=True)
class FoundJupyter:
    """The server that a session would choose. If it starts, it has one of the two versions."""

    path: str
    lab_version: str
    notebook_version: str
    warnings: list[str]


@dataclass(frozen=True)
class FoundBuilt:
    """A project's environment, which may have yet to be built."""

    name: str
    is_whole: bool
    has_server: bool  # whether a session in it would find Jupyter


def find_python(node: LoginNode, python: str | None) -> FoundPython | None:
    """The Python that would run the supervisor. `python` is the site's choice, if any."""
    return next((FoundPython(*row) for row in _inspect(node, "python", python)), None)


def find_disk_space(node: LoginNode) -> list[DiskSpace]:
    """That of the home folder and of the state folder."""
    return [
        DiskSpace(folder, int(free) // 1024 if free.isdecimal() else None, bool(over))
        for folder, free, over in _inspect(node, "room")
    ]


def find_environments(node: LoginNode) -> list[FoundEnvironment]:
    return [FoundEnvironment(*row) for row in _inspect(node, "environments") if len(row) == 3]


def find_jupyter(node: LoginNode, request: Request) -> FoundJupyter | None:
    """Looks inside the request's environment. None if that ends before it can be asked."""
    rows, warnings = _ask_inside(node, request, f"/bin/sh {payload.SCRIPTS}/inspect-jupyter.sh")
    return next((FoundJupyter(path, lab, notebook, warnings) for path, lab, notebook in rows), None)


def find_built(node: LoginNode, beneath: Request, digest: str) -> FoundBuilt:
    """`beneath` has the project's folder, and the modules or conda that the environment is on."""
    try:
        rows, _ = _ask_inside(
            node, beneath, f"bash {payload.SCRIPTS}/inspect-environment.sh {digest}"
        )
    except Failure as failure:
        failure.advice += "\nIt must work on the login node, where the environment is built."
        raise
    for name, is_whole, has_server in rows:
        return FoundBuilt(name, bool(is_whole), bool(has_server))
    raise Failure(
        f"The environment's set-up ended early on {node.survey.host}.",
        advice="Check that 'pre' does not exit there: the project's environment is built there.",
    )


def find_missing(node: LoginNode, request: Request, seconds: int) -> list[str]:
    """The parts of the request's environment that the login node finds missing in that time."""
    script = check_script(request)
    if script is None:
        return []
    node.ensure_payload()
    place = (node.survey.state_dir, payload.digest())
    wrapper = shell.encode(f'exec timeout -s KILL {seconds} "$@"\n')
    reply = node.call("inside", *place, "bash", script, login_shell=True, data=wrapper)
    return (reply.get(files.WARNINGS) or "").splitlines()


def find_gpus(node: LoginNode, python: str | None) -> list[dict[str, Any]]:
    """The machine's own GPUs, each as in the status JSON of docs/sidebar.md."""
    rows = _inspect(node, "gpus", python)
    try:
        report = json.loads(rows[0][0])
    except (IndexError, ValueError):
        raise Failure(
            f"The GPUs of {node.survey.host} could not be read.",
            evidence=tail("\n".join(map(" ".join, rows)), 3),
            advice="Check that nvidia-smi or amd-smi runs there, or name the cards with --devices.",
        ) from None
    if not report["gpus"]:
        raise Failure(report["problem"], advice=report["advice"])
    return list(report["gpus"])


def _inspect(node: LoginNode, question: str, path: str | None = None) -> list[_Row]:
    """Asks inspect-site.sh, with nothing but the user's login profile."""
    argument = shell.path(path) if path else ""
    command = f"bash {payload.SCRIPTS}/inspect-site.sh {question} {argument}"
    return _ask_inside(node, Request(node.login.site), command)[0]


def _ask_inside(node: LoginNode, request: Request, command: str) -> tuple[list[_Row], list[str]]:
    """Returns a command's rows and warnings. Nothing else is kept: `--pre` may print a secret."""
    node.ensure_payload()
    script = shell.encode(environment_script(request))
    place = (node.survey.state_dir, payload.digest())
    sh = "/bin/sh" if request.environment.container else "bash"  # dash would drop `module`
    reply = node.call("inside", *place, sh, command, login_shell=True, data=script)
    if problem := read_problem(reply.get(files.PROBLEM) or ""):
        raise Failure(problem.what, advice=node.login.fill_in(problem.advice))
    rows = re.findall(r"^gpunb-row\t(.*)$", reply.get("answer") or "", re.M)
    return [row.split("\t") for row in rows], (reply.get(files.WARNINGS) or "").splitlines()
