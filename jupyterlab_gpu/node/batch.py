"""Runs a batch job's work, which is the session's run.sh."""

import contextlib
import os
import signal
import subprocess
from typing import Dict

from ..record import files, variables
from ..record.folder import Folder
from . import reaper
from .environment import Environment
from .exceptions import SessionOver

# The descriptors on which job.sh keeps the output that a user's own job script asked for.
_SCRIPTS_OUTPUT = {files.STDOUT: 3, files.STDERR: 4}


class Batch:
    def __init__(self, folder: Folder, runtime: str, environment: Environment) -> None:
        output = _link_to_output(folder) if folder.has(files.USERS_SCRIPT) else {}
        command = [*environment.wrapper, environment.shell, folder.path(files.RUN_SCRIPT)]
        self._reaper = subprocess.Popen(
            reaper.command(command, [runtime, *folder.secret_paths()], "--patient"),
            # Or `logs -f` would show nothing until a buffer had filled.
            env={"PYTHONUNBUFFERED": "1", **os.environ, variables.RUNTIME: runtime},
            stdin=subprocess.PIPE,
            stdout=output.get(files.STDOUT),
            stderr=output.get(files.STDERR),
            start_new_session=True,
        )
        for number in reaper.PASSED_ON:
            signal.signal(number, lambda number, _: self._reaper.send_signal(number))

    def raise_if_over(self) -> None:
        status = self._reaper.poll()
        if status is not None:
            raise SessionOver("exited", status if status >= 0 else 128 - status)

    def stop(self) -> None:
        self._reaper.terminate()
        self._reaper.wait()


def _link_to_output(folder: Folder) -> Dict[str, int]:
    """Links to the script's output files, so that `logs` finds them whatever they are called."""
    seen = {os.path.realpath(folder.path(name)) for name in (files.LOG, files.LAUNCHER_LOG)}
    for name, descriptor in _SCRIPTS_OUTPUT.items():
        with contextlib.suppress(OSError):
            path = os.readlink(f"/proc/self/fd/{descriptor}")
            if path not in seen and os.path.isfile(path):
                seen.add(path)
                os.symlink(path, folder.path(name))
    return _SCRIPTS_OUTPUT
