"""Runs a script that installs packages on the login node. A lost connection does not disturb it."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ...record import files
from ...record.snapshot import LauncherState, Record
from .. import shell
from ..cancellation import Cancelled
from ..errors import Failure, bad_input, tail
from ..events import Notice, Progress
from ..sites.request import Request
from . import payload, pruning
from .environment import environment_script
from .file_tail import FileTail
from .login_node import LoginNode

# How scripts/make-venv.sh begins a line that names a step.
_STEP = "gpunb: "


class Busy(Failure):
    """Only one runs at a time, and another is running."""

    def __init__(self, folder: str) -> None:
        super().__init__(
            "Another 'gpunb install', or the build of a project's environment, is running there.",
            advice=f"Wait for it to end. If you are sure that it has, remove {folder}.",
        )
        self.folder = folder


def install_jupyter(
    node: LoginNode, request: Request, prefix: str | None = None, packages: Sequence[str] = ()
) -> None:
    """Makes the private JupyterLab. `request` has the environment in which to look for a Python."""
    arguments = f"install.sh {shell.path(prefix or '')} {shell.words(packages)}"
    _run(node, request, arguments, {}, prefix or "")


def build_environment(
    node: LoginNode, request: Request, name: str, recipe: Mapping[str, bytes]
) -> None:
    """Makes a project's environment, on top of the request's and from within its folder."""
    _run(node, request, shell.words(["build-environment.sh", name]), recipe)


def await_other(node: LoginNode, busy: Busy) -> None:
    """Shows the progress of another command's installation until that ends, in whatever way."""
    with node.caller.patiently():
        _follow(node, busy.folder)


def _run(
    node: LoginNode,
    request: Request,
    arguments: str,
    contents: Mapping[str, bytes],
    prefix: str = "",
) -> None:
    """Runs it to its end, in a folder like a session's. `arguments` are shell text."""
    caller = node.caller
    with caller.cancellation.allowed():
        node.ensure_payload()
    folder = f"{node.survey.state_dir}/installs/{secrets.token_hex(4)}"
    wrapper = {files.ENVIRONMENT_SCRIPT: shell.encode(environment_script(request))}
    _begin(node, folder, arguments, {**contents, **wrapper}, prefix)
    try:
        with caller.patiently():
            record, log = _follow(node, folder)
    except Cancelled:
        if node.call("abandon_install", folder).has("goes_on"):
            caller.view.show(Notice("pip is finishing by itself, to leave the environment whole."))
        else:
            caller.view.show(Notice("Stopped installing. Sessions are as they were."))
        raise
    if record is None:
        raise Failure(f"{folder} has gone.", advice="Run the same command again.")
    with suppress(Failure):
        node.call("rm", "-rf", folder)
    if record.launcher_exit != 0:
        what, advice = record.problem or ("The installation was cut short.", "Run it again.")
        raise Failure(what, evidence=_last_words(log), advice=advice)


def _begin(
    node: LoginNode, folder: str, arguments: str, contents: Mapping[str, bytes], prefix: str
) -> None:
    place = [node.survey.state_dir, payload.digest(), folder, str(pruning.UNFINISHED_SECONDS)]
    call = f"begin_install {shell.words(place)} {arguments}"
    if checks := " ".join(f'"${{{name}:+set}}"' for name in shell.variables(prefix)):
        call = f"if are_all_set {checks}; then {call}; else section unset; fi"
    reply = node.run(call, login_shell=True, afresh=True, data=payload.archive(contents))
    if reply.has("unset"):
        raise bad_input(f"{prefix} names a variable that is not set there.", advice="Correct it.")
    if other := reply.get("busy"):
        raise Busy(other)


def _follow(node: LoginNode, folder: str) -> tuple[Record | None, str]:
    """Shows its log until it ends. Returns its folder as a record, and the end of the log."""
    growth, log, unfinished = FileTail(node, folder, [files.LAUNCHER_LOG]), "", ""
    while True:
        record, text = growth.next(5)
        *lines, unfinished = (unfinished + text).split("\n")
        log = (log + text)[-100_000:]
        for line in filter(str.strip, lines):
            is_step = line.startswith(_STEP)
            event = Notice(line.removeprefix(_STEP)) if is_step else Progress(line.strip())
            node.caller.view.show(event)
        if record is None:
            return None, log
        has_ended = record.launcher_exit is not None or record.launcher_state is LauncherState.DEAD
        if has_ended and not text:
            return record, log


def _last_words(log: str) -> str:
    """The log from pip's first error on, which a failed build can leave far from the end."""
    lines = log.rpartition(f"\n{_STEP}")[2].splitlines()
    errors = (i for i, line in enumerate(lines) if line.lstrip().lower().startswith("error"))
    first = next(errors, None)
    return tail("\n".join(lines), 12) if first is None else tail("\n".join(lines[first:]), 40)
