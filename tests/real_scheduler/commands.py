"""Runs gpunb, and the scheduler's own commands, on this machine."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from jupyterlab_gpu.client.schedulers.asking import Answer
from tests.cluster.client import Client
from tests.cluster.jupyter import Jupyter
from tests.waiting import PATIENCE, wait_for

GPUNB = Path(sys.executable).with_name("gpunb")
# Sites limit how often a scheduler is asked.
POLL_SECONDS = 2
_AS_BEGUN = {"cwd": os.getcwd(), "env": os.environ.copy()}


def run(command):
    """A line of shell, as the user would run it, but out of Ctrl-C's reach. Returns an Answer."""
    with tempfile.TemporaryFile("w+", errors="replace") as said:  # a daemon would hold a pipe open
        streams = {"stdin": subprocess.DEVNULL, "stdout": said, "stderr": said}
        status = subprocess.call(
            command, shell=True, timeout=PATIENCE, start_new_session=True, **streams, **_AS_BEGUN
        )
        said.seek(0)
        return Answer(status, said.read())


def poll(condition, what, seconds=PATIENCE):
    """As `wait_for`, for a condition that asks the scheduler."""
    return wait_for(lambda: condition() or time.sleep(POLL_SECONDS), what, seconds)


class LocalClient(Client):
    """A gpunb process. `patience` is how many seconds its job may wait in the queue."""

    def __init__(self, arguments, patience):
        super().__init__([GPUNB, *map(str, arguments)])
        self._patience = patience

    def ready(self, number=1, after=0):
        """The event of the session's first job, or a later one that starts in `after` seconds."""
        self._await(lambda: self.stdout.count('"event": "ready"') >= number, "be ready", after)
        return self.event("ready", number=number)

    def jupyter(self):
        return Jupyter(self.ready()["url"])

    def outlast_job(self, seconds=0):
        """As `finish`, for a command that waits for a job which runs that long."""
        self._await(lambda: False, "end", seconds)
        return self.finish()

    def finish(self):
        wait_for(lambda: self.status is not None, self.__str__)
        return super().finish()

    def output(self):
        assert self.finish().status == 0, str(self)
        return self.stdout

    def json(self):
        return json.loads(self.output())

    def _await(self, condition, what, seconds):
        wait_for(
            lambda: condition() or self.status is not None,
            lambda: f"the job to {what} (see --patience): {self}",
            self._patience + PATIENCE + seconds,
        )

    def _pids(self):
        return [self._process.pid] if self.status is None else []

    def __str__(self):
        error = re.search("^Error: (.*)", self.stderr, re.M)
        title = f"gpunb {self._process.args[1]} (status {self.status}) {error[1] if error else ''}"
        return f"{title}\n{self.stdout}{self.stderr}"
