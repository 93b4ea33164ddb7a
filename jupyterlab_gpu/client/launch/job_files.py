"""Makes the text of a session's job.sh and, for a batch job, its run.sh. Neither holds a secret."""

import re

from ...record import files, variables
from .. import shell
from ..remote.payload import SCRIPTS
from ..schedulers.scheduler import Scheduler
from ..sites.request import Request, Work


def job_script(
    request: Request, scheduler: Scheduler, payload: str, devices: str | None, session_id: str
) -> str:
    """The script that the scheduler runs, which starts the supervisor."""
    lines = ["#!/bin/bash"]
    if script := request.script:
        lines += [
            *scheduler.directives(script.text),
            f'export {variables.JOB_DIR}="$PWD"',
            f"cd {shell.word(f'{script.sessions}/{session_id}')} || exit",
            # Descriptors 3 and 4 carry the script's own output files to node/batch.py.
            "exec 3>&1 4>&2" if scheduler.has_queue else f"exec 3>>{files.LOG} 4>&3",
        ]
    else:
        lines += scheduler.job_set_up(request.resources, request.launch)
    lines += [
        "# In the session's folder, runs the supervisor.",
        f'export {variables.SESSION_DIR}="$PWD"',
        f'export {variables.PAYLOAD}="$PWD/../../payload/{payload}"',
    ]
    resources = request.resources
    wants_none = resources.gpus is not None and resources.gpus.number == 0 and not resources.gres
    # A job that asked for --gpus 0 must not take every card on the node for its own.
    if devices or (wants_none and not scheduler.tells_job_of_no_gpu):
        # On AMD's cards it counts only without these two. node/devices.py does the rest.
        lines.append("unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES")
        lines.append(f"export CUDA_VISIBLE_DEVICES={shell.word(devices or '')}")
    python = f" {shell.path(request.python)}" if request.python else ""
    return "\n".join([*lines, f"exec bash {SCRIPTS}/start-job.sh{python}", ""])


def run_script(request: Request, scheduler: Scheduler, work: Work, session_id: str) -> str:
    """A batch job's work, for /bin/sh inside its environment."""
    copy = request.copy
    if work.notebook:
        source = copy.counterpart(work.notebook) if copy else work.notebook
        notebooks = shell.words([source, work.copy_for(session_id)])
        ipc = f"export {variables.KERNEL_IPC}=1\n" if request.kernel_ipc else ""
        return f"{ipc}exec /bin/sh {SCRIPTS}/run-notebook.sh {notebooks}\n"
    if work.script:
        text = work.script.text
        program = shell.words(scheduler.script_shell(request.resources, text) or _interpreter(text))
        script = f'"${variables.SESSION_DIR}/{files.USERS_SCRIPT}" {shell.words(work.words)}'
        return f'cd "${variables.JOB_DIR}" && exec {program} {script}\n'
    check = f". {SCRIPTS}/require-program.sh\ngpunb_require_program {shell.word(work.words[0])}"
    enter = f"cd {shell.word(f'./{request.subfolder}')} || exit\n" if request.subfolder else ""
    return f"{enter}{check}\nexec {shell.words(work.words)}\n"


def _interpreter(script: str) -> list[str]:
    """The program that the script's first line names, or else bash."""
    first = re.match(r"#! *(\S+)[ \t]*(.*)", script)
    return list(filter(None, map(str.strip, first.groups()))) if first else ["bash"]
