"""A batch job's work: one run of the session's run.sh."""

import contextlib
import os
import signal
import subprocess
from typing import Dict, List

from . import keeper
from .folder import Ended, Folder

# Where job.sh keeps the output that a user's own job script asked the scheduler for.
_SCRIPTS_OUTPUT = {"stdout": 3, "stderr": 4}


class Batch:
    def __init__(self, folder: Folder, runtime: str, wrapper: List[str]) -> None:
        output = _link_to_output(folder) if folder.has("script") else {}
        command = [*wrapper, folder.shell, folder.path("run.sh")]
        self._keeper = subprocess.Popen(
            keeper.command(command, [runtime, *folder.secrets()], "--patient"),
            # Or `logs -f` would show nothing until a buffer had filled.
            env={"PYTHONUNBUFFERED": "1", **os.environ, "GPUNB_RUNTIME": runtime},
            stdin=subprocess.PIPE,
            stdout=output.get("stdout"),
            stderr=output.get("stderr"),
            start_new_session=True,
        )
        for number in keeper.PASSED_ON:
            signal.signal(number, lambda number, _: self._keeper.send_signal(number))

    def check(self) -> None:
        status = self._keeper.poll()
        if status is not None:
            raise Ended("exited", status if status >= 0 else 128 - status)

    def stop(self) -> None:
        self._keeper.terminate()
        self._keeper.wait()


def _link_to_output(folder: Folder) -> Dict[str, int]:
    """So that `logs` finds those files, whatever pattern named them."""
    seen = {os.path.realpath(folder.path(name)) for name in ("log", "launcher.log")}
    for name, descriptor in _SCRIPTS_OUTPUT.items():
        with contextlib.suppress(OSError):
            path = os.readlink(f"/proc/self/fd/{descriptor}")
            if path not in seen and os.path.isfile(path):
                seen.add(path)
                os.symlink(path, folder.path(name))
    return _SCRIPTS_OUTPUT
