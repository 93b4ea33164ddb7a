"""The job's shells and commands. Each has a keeper, so that none outlives the job."""

import json
import os
import socket
import subprocess
import threading
import time
from typing import List

from ..gpu import child
from . import keeper
from .folder import Ended

# For a session that is only a shell: time for its client to arrive, or to come back.
UNUSED_SECONDS = 120


class Terminals:
    def __init__(self, wrapper: List[str], shell: str, leftovers: List[str]) -> None:
        """`wrapper` runs a command in the session's environment, which has that `shell`."""
        terminal = child.command("jupyterlab_gpu.node.terminal")
        self._command = keeper.command(terminal, leftovers, "--linger")
        self._environ = dict(os.environ, GPUNB_TERMINAL=json.dumps([wrapper, shell]))
        self._keepers: "List[subprocess.Popen[bytes]]" = []
        self._lock = threading.Lock()
        self._closed = False
        self._used_at = time.monotonic()

    def open(self) -> socket.socket:
        """A stream to a new terminal.py."""
        ours, its = socket.socketpair()
        with its, self._lock:
            self._forget_ended()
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

    def check(self) -> None:
        """For a session that is only a shell. A program that one has left running counts as use."""
        with self._lock:
            self._forget_ended()
            if self._keepers:
                self._used_at = time.monotonic()
        if time.monotonic() - self._used_at > UNUSED_SECONDS:
            raise Ended("shell-closed")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for each in self._keepers:
                each.terminate()
            for each in self._keepers:
                each.wait()

    def _forget_ended(self) -> None:
        self._keepers = [each for each in self._keepers if each.poll() is None]
