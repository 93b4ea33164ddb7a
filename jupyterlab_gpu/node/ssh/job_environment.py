"""Loads the session's environment, and notes what that did. sshd itself passes none of it on."""

import os
import re
from itertools import takewhile
from typing import Dict, List, NamedTuple, Optional

from ...job.current import DEVICE_VARIABLES
from ...record import variables
from ..environment import Environment
from ..exceptions import Refusal
from ..shells import Shells

SCRIPTS = os.path.join(os.path.abspath(__file__).rsplit(os.sep, 3)[0], "scripts")

# These belong to the connection, to the shell, or to our loading of the environment.
_NOT_THE_JOBS = re.compile(
    r"SSH_\w+|TERM|DISPLAY|XAUTHORITY|COLUMNS|LINES|SHELL|SHLVL|(OLD)?PWD|PS1|_|"
    f"{variables.OUTSIDE_CONTAINER}|{variables.RUNTIME}"
)
_NAME = re.compile(r"[A-Za-z_]\w*", re.A)
_ROWS_OF_ERRORS = 15


class JobEnvironment(NamedTuple):
    variables: Dict[str, str]
    #: Those that the job and the session chose, over the user's profile. None is unset.
    chosen: Dict[str, Optional[str]]
    chosen_path: str  # the folders that the session put ahead of the system's
    folder: str
    other_state: str  # bash that restores its exported functions, umask and limits


def load_job_environment(environment: Environment, shells: Shells, folder: str) -> JobEnvironment:
    """Loads it outside any container, and writes `in-container` in `folder` to enter that."""
    own = {variables.TERMINAL: "", variables.OUTSIDE_CONTAINER: "1", variables.RUNTIME: folder}

    def run(wrapper: List[str]) -> List[str]:
        notes = os.path.join(folder, "notes")
        command = [*wrapper, "bash", os.path.join(SCRIPTS, "ssh", "note-environment.sh"), notes]
        status, output = shells.run(command, own)
        if status != 0:
            evidence = "\n".join(output.splitlines()[-_ROWS_OF_ERRORS:])
            what = "The session's environment could not be loaded."
            raise Refusal(what, "Correct that, and try again.", evidence)
        with open(notes, "rb") as file:
            return os.fsdecode(file.read()).split("\0")

    profile_alone = ["bash", "-c", '. "$0"; gpunb_run', os.path.join(SCRIPTS, "activate.sh")]
    usual = _variables(run(profile_alone)[2:])
    start, other_state, *entries = run(environment.wrapper)
    job = _variables(entries)
    names = {name for name in {*job, *usual} if job.get(name) != usual.get(name)}
    if any(name in job for name in DEVICE_VARIABLES):
        names.update(DEVICE_VARIABLES)
    chosen = {name: job.get(name) for name in sorted(names)}
    ahead = takewhile("/usr/bin".__ne__, job["PATH"].split(":"))
    chosen_path = ":".join(each for each in ahead if each not in usual["PATH"].split(":"))
    return JobEnvironment(job, chosen, chosen_path, start, other_state)


def _variables(entries: List[str]) -> Dict[str, str]:
    pairs = (entry.partition("=") for entry in entries)
    named = ((name, value) for name, _, value in pairs if _NAME.fullmatch(name))
    return {name: value for name, value in named if not _NOT_THE_JOBS.fullmatch(name)}
