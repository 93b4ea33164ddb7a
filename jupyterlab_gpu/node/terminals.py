"""The job's shells and commands. Each has a keeper, so that none outlives the job."""

import json
import os
import socket
import subprocess
import threading
from typing import List

from ..gpu import child
from . import keeper


class Terminals:
    def __init__(self, wrapper: List[str], leftovers: List[str]) -> None:
        """`wrapper` runs a command in the session's environment."""
        python, *rest = child.command("jupyterlab_gpu.node.terminal")
        self._command = keeper.command([python, "-I", *rest], leftovers, linger=True)
        self._environ = dict(os.environ, GPUNB_TERMINAL=json.dumps(wrapper))
        self._keepers: "List[subprocess.Popen[bytes]]" = []
        self._lock = threading.Lock()
        self._closed = False

    def open(self) -> socket.socket:
        """A stream to a new terminal.py."""
        ours, its = socket.socketpair()
        with its, self._lock:
            if not self._closed:
                self._keepers.append(
                    subprocess.Popen(
                        self._command,
                        env=self._environ,
                        stdin=subprocess.PIPE,
                        stdout=its.fileno(),
                        start_new_session=True,
                    )
                )
        return ours

    def in_use(self) -> bool:
        """Whether any is open, or has left a program running."""
        with self._lock:
            self._keepers = [each for each in self._keepers if each.poll() is None]
            return bool(self._keepers)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for each in self._keepers:
                each.terminate()
            for each in self._keepers:
                each.wait()
