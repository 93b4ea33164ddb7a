"""The two scripts that are written for each session. They hold no secret."""

from .. import shell
from ..sites.request import Environment, Request

_NODE = '"$GPUNB_PAYLOAD"/jupyterlab_gpu/node'


def job_script(request: Request, payload: str) -> str:
    lines = [
        "#!/bin/bash",
        "# Starts in the session's folder, and runs the supervisor.",
        f'export GPUNB_SESSION_DIR="$PWD" GPUNB_PAYLOAD="$PWD/../../payload/{payload}"',
    ]
    resources = request.resources
    # Slurm says itself that a job has no GPU. Elsewhere every card would pass for the job's.
    wants_none = resources.gpus and not (resources.gpus.number or resources.gres)
    if resources.devices or (wants_none and request.scheduler != "slurm"):
        lines.append(f"export CUDA_VISIBLE_DEVICES={shell.word(resources.devices or '')}")
    python = f" {shell.path(request.python)}" if request.python else ""
    return "\n".join([*lines, f"exec bash {_NODE}/start-job.sh{python}", ""])


def environment_script(request: Request) -> str:
    environment = request.environment
    lines = ["#!/bin/bash", "# Runs its arguments inside the session's environment."]
    if request.start_in and request.scheduler == "none":
        lines.append("gpunb_skip_profile=1 # the user's own shell has run it")
    lines.append(f". {_NODE}/activate.sh")
    if request.start_in:
        lines.append(f"gpunb_enter {shell.word(request.start_in)}")
    if environment.pre:
        lines.append(f"eval {shell.word(environment.pre)} || gpunb_pre_failed $?")
    lines += [f"gpunb_load_module {shell.word(module)}" for module in environment.modules]
    lines += _with_paths("gpunb_activate_conda", environment.conda)
    lines += _with_paths("gpunb_activate_venv", environment.venv)
    lines += _with_paths("gpunb_use_container", environment.container, *environment.binds)
    lines += _with_paths("gpunb_enter", request.dir)
    if environment != Environment() or request.start_in:
        expected = environment.conda or environment.venv
        lines.append(f"export GPUNB_OWN_KERNEL={'expected' if expected else 'possible'}")
    return "\n".join([*lines, "gpunb_run", ""])


def _with_paths(step: str, first: str | None, *others: str) -> list[str]:
    if not first:
        return []
    paths = [first, *others]
    checks = [f"gpunb_require {name}" for path in paths for name in shell.variables(path)]
    return [*checks, " ".join([step, *map(shell.path, paths)])]
