"""Makes the text of environment.sh, which runs a command in the user's environment.

Each step that it calls is a function in scripts/activate.sh. A second script only looks for the
environment's parts, with scripts/check-environment.sh.
"""

import posixpath
import re

from ...record import variables
from .. import shell
from ..schedulers import PLAIN
from ..sites.request import Environment, ProjectCopy, Request
from .payload import SCRIPTS

# Signs that --pre changes which modules or conda environments there are.
_MAY_ADD_NAMES = re.compile(r"module|\bml\b|PATH|conda|mamba|source|eval|(^|[\s;&])\.\s", re.I)


def environment_script(request: Request, copy: ProjectCopy | None = None) -> str:
    """With a `copy`, the command runs in that. The environment's own paths are not from it."""
    environment = request.environment
    lines = ["#!/bin/bash", "# Runs its arguments inside the session's environment."]
    if request.start_in and request.scheduler == PLAIN.name:
        lines.append("gpunb_skip_profile=1 # the user's own shell has run it")
    lines.append(f". {SCRIPTS}/activate.sh")
    if request.start_in:
        lines.append(f"gpunb_enter {shell.word(request.start_in)}")
    if environment.pre:
        lines.append(f"eval {shell.word(environment.pre)} || gpunb_pre_failed $?")
        lines.append("gpunb_plain_shell")
    lines += [f"gpunb_load_module {shell.word(module)}" for module in environment.modules]
    if environment.conda or environment.venv or environment.container:
        lines.append(f"gpunb_note_dir {shell.path(request.dir or '')}")
    lines += _step_with_paths("gpunb_activate_conda", environment.conda)
    if environment.venv:
        lines += _step_with_paths("gpunb_find_venv", environment.venv)
        lines += ['. "$gpunb_activate" || :', "gpunb_settle_venv"]
    binds = (*environment.binds, *([copy.folder] if copy else []))  # to which its links lead
    lines += _step_with_paths("gpunb_use_container", environment.container, *binds)
    lines += _step_with_paths("gpunb_enter", request.dir)
    if copy:
        lines += [f"gpunb_enter {shell.word(copy.root)}", f". {SCRIPTS}/import-from-copy.sh"]
        lines.append(f"gpunb_import_from_copy {shell.word(copy.folder)}")
    if built := request.built_environment:
        lines.append(f"gpunb_use_built {shell.word(built)}")
    if environment != Environment() or request.start_in or built:
        expected = environment.conda or environment.venv or built
        lines.append(f"export {variables.OWN_KERNEL}={'expected' if expected else 'possible'}")
    return "\n".join([*lines, "gpunb_run", ""])


def check_script(request: Request) -> str | None:
    """Shell that lists what the login node lacks of the environment. None if it could tell nothing.

    It does not run --pre, and so leaves out whatever that may provide.
    """
    environment, folder = request.environment, request.dir or ""
    pre = environment.pre or ""

    def check(part: str, path: str | None) -> list[str]:
        if not path or (pre and posixpath.basename(path.rstrip("/")) in pre):
            return []
        is_relative = not path.startswith(("/", "~", "$"))
        names = shell.variables(path) + (shell.variables(folder) if is_relative else [])
        if (is_relative and re.search(r"\b(cd|pushd)\b", pre)) or any(n in pre for n in names):
            return []
        # A variable that is not set here may be one of the job's own.
        are_set = [f"[[ ${{{name}-}} ]]" for name in names]
        return [" && ".join([*are_set, f"gpunb_check_{part} {shell.path(path)}"])]

    checks = [f"gpunb_check_module {shell.word(module)}" for module in environment.modules]
    paths = [
        *check("dir", folder),
        *check("conda", environment.conda),
        *check("venv", environment.venv),
        *check("container", environment.container),
    ]
    if not (checks or paths):
        return None
    lines = [
        "gpunb_skip_profile=1",  # the call has what it exports
        f". {SCRIPTS}/activate.sh",
        f". {SCRIPTS}/check-environment.sh",
        f"cd {shell.word(request.start_in or '.')} || exit",
        f"gpunb_unsure={'1' if _MAY_ADD_NAMES.search(pre) else ''}",
    ]
    return "\n".join([*lines, *checks, f"gpunb_note_dir {shell.path(folder)}", *paths, ""])


def _step_with_paths(step: str, first: str | None, *others: str) -> list[str]:
    """The step's line, after a check of each variable in its paths. Nothing if it has no path."""
    if not first:
        return []
    paths = [first, *others]
    checks = [f"gpunb_require {name}" for path in paths for name in shell.variables(path)]
    return [*checks, " ".join([step, *map(shell.path, paths)])]
