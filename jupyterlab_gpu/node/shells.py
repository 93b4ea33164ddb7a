"""Starts the processes for `gpunb shell` and ssh. Each has a reaper, so none outlives the job."""

import json
import os
import socket
import subprocess
import threading
import time
from typing import Any, List, Mapping, Optional, Tuple

from ..gpu import child
from ..record import variables
from ..wire import protocol
from .environment import Environment
from .exceptions import SessionOver
from .work import LINGER, PLAIN, Work

# For a session that is only a shell: time for its client to arrive, or to come back.
UNUSED_SECONDS = 120


class Shells:
    def __init__(self, environment: Environment, leftovers: List[str]) -> None:
        """`leftovers` are the files to remove if the supervisor is killed."""
        self._command = child.command("jupyterlab_gpu.node.shell_process")
        self._leftovers = leftovers
        self._environ = {**os.environ, variables.TERMINAL: json.dumps(environment)}
        self._shells: List[Work] = []
        self._lock = threading.Lock()
        self.is_closed = False
        self._used_at = time.monotonic()

    def open(self) -> socket.socket:
        """Starts a shell_process.py, and returns a stream to it."""
        ours, its = socket.socketpair()
        with its:
            try:
                self._start(self._command, LINGER, env=self._environ, stdout=its.fileno())
            except OSError as error:
                its.sendall(protocol.refusal(error))
        return ours

    def open_program(self, command: List[str]) -> socket.socket:
        """Starts it as one more shell, and returns a stream to its standard output."""
        ours, its = socket.socketpair()
        with its:
            self._start(command, LINGER, stdout=its.fileno())
        return ours

    def run(self, command: List[str], added: Mapping[str, str]) -> Tuple[Optional[int], str]:
        """Runs it to its end, with those variables `added`. Returns its status and its output."""
        printing = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        work = self._start(command, PLAIN, env={**os.environ, **added}, **printing)
        if not (work and work.output):
            return None, "The job is ending."
        with work.output:
            output = work.output.read().decode(errors="replace")
        work.stop()
        return work.status, output

    def tend(self) -> None:
        """Forgets the shells that have ended, and clears up after any whose reaper was killed."""
        with self._lock:
            self._shells = [each for each in self._shells if not each.is_gone()]
            if self._shells:
                self._used_at = time.monotonic()

    def expect_one(self) -> None:
        """Starts the wait for a shell again."""
        self._used_at = time.monotonic()

    def raise_if_over(self) -> None:
        """Ends a session that is only a shell, once neither a shell nor its programs are left."""
        if time.monotonic() - self._used_at > UNUSED_SECONDS:
            raise SessionOver("shell-closed")

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            for each in self._shells:
                each.begin_to_stop()
            for each in self._shells:
                each.stop()

    def _start(self, command: List[str], manner: str, **options: Any) -> Optional[Work]:
        """Starts it under a reaper. None if the job is ending."""
        with self._lock:
            if self.is_closed:
                return None
            self._shells.append(Work(command, self._leftovers, manner, **options))
            return self._shells[-1]
