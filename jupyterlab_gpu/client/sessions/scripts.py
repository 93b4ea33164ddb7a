"""The scripts that are written for each session. They hold none of its secrets."""

from .. import shell
from ..schedulers import SCHEDULERS
from ..schedulers.job_script import directives, interpreter
from ..sites.request import Environment, Request, Work

NODE = '"$GPUNB_PAYLOAD"/jupyterlab_gpu/node'


def job_script(request: Request, payload: str, devices: str | None, session_id: str) -> str:
    lines = ["#!/bin/bash"]
    if script := request.script:
        scheduler = SCHEDULERS[request.scheduler or "none"]
        # A later directive replaces an earlier one.
        lines += scheduler.account_directive(request.usual_account) if request.usual_account else []
        lines += directives(script.text, scheduler.name, script.origin)
        lines += [
            'export GPUNB_JOB_DIR="$PWD"',
            f"cd {shell.word(f'{script.sessions}/{session_id}')} || exit",
            "exec 3>>log 4>&3" if scheduler.name == "none" else "exec 3>&1 4>&2 # as it asked",
        ]
    lines += [
        "# In the session's folder, runs the supervisor.",
        f'export GPUNB_SESSION_DIR="$PWD" GPUNB_PAYLOAD="$PWD/../../payload/{payload}"',
    ]
    resources = request.resources
    # Slurm says itself that a job has no GPU. Elsewhere every card would pass for the job's.
    wants_none = resources.gpus and not (resources.gpus.number or resources.gres)
    if devices or (wants_none and request.scheduler != "slurm"):
        lines.append(f"export CUDA_VISIBLE_DEVICES={shell.word(devices or '')}")
    python = f" {shell.path(request.python)}" if request.python else ""
    return "\n".join([*lines, f"exec bash {NODE}/start-job.sh{python}", ""])


def run_script(request: Request, work: Work, session_id: str) -> str:
    """A batch job's work, for /bin/sh inside its environment."""
    if work.notebook:
        files = shell.words([work.notebook, work.copy_for(session_id)])
        ipc = "export GPUNB_KERNEL_IPC=1\n" if request.kernel_ipc else ""
        return f"{ipc}exec /bin/sh {NODE}/run-notebook.sh {files}\n"
    if work.script:
        program = shell.words(interpreter(work.script.text, request.scheduler or "none"))
        script = f'{program} "$GPUNB_SESSION_DIR/script" {shell.words(work.words)}'
        return f'cd "$GPUNB_JOB_DIR" && exec {script}\n'
    return f"exec {shell.words(work.words)}\n"


def environment_script(request: Request) -> str:
    environment = request.environment
    lines = ["#!/bin/bash", "# Runs its arguments inside the session's environment."]
    if request.start_in and request.scheduler == "none":
        lines.append("gpunb_skip_profile=1 # the user's own shell has run it")
    lines.append(f". {NODE}/activate.sh")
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
