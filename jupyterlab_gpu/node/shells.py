"""Starts the processes for `gpunb shell`. Each has a reaper, so that none outlives the job."""

import json
import os
import socket
import subprocess
import threading
import time
from typing import List

from ..gpu import child
from ..record import variables
from . import reaper
from .environment import Environment
from .exceptions import SessionOver

# For a session that is only a shell: time for its client to arrive, or to come back.
UNUSED_SECONDS = 120


class Shells:
    def __init__(self, environment: Environment, leftovers: List[str]) -> None:
        """`leftovers` are the files to remove if the supervisor is killed."""
        shell_process = child.command("jupyterlab_gpu.node.shell_process")
        self._command = reaper.command(shell_process, leftovers, "--linger")
        self._environ = {**os.environ, variables.TERMINAL: json.dumps(environment)}
        self._reapers: "List[subprocess.Popen[bytes]]" = []
        self._lock = threading.Lock()
        self._closed = False
        self._used_at = time.monotonic()

    def open(self) -> socket.socket:
        """Starts a shell_process.py, and returns a stream to it."""
        ours, its = socket.socketpair()
        with its, self._lock:
            self._forget_ended()
            if not self._closed:
                self._reapers.append(
                    subprocess.Popen(
                        self._command,
                        env=self._environ,
                        stdin=subprocess.PIPE,
                        stdout=its.fileno(),
                        start_new_session=True,
                    )
                )
        return ours

    def raise_if_over(self) -> None:
        """Ends a session that is only a shell, once neither a shell nor its programs are left."""
        with self._lock:
            self._forget_ended()
            if self._reapers:
                self._used_at = time.monotonic()
        if time.monotonic() - self._used_at > UNUSED_SECONDS:
            raise SessionOver("shell-closed")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for each in self._reapers:
                each.terminate()
            for each in self._reapers:
                each.wait()

    def _forget_ended(self) -> None:
        self._reapers = [each for each in self._reapers if each.poll() is None]
