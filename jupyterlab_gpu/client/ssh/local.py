"""This computer as its own login node."""

import os
import shutil
import socket
import sysconfig
from concurrent.futures import Future
from contextlib import AbstractContextManager

from ...record import variables
from ..cancellation import NEVER, Cancellation
from ..errors import Failure
from ..prompter import Prompter
from .connection import BASH, Access, Connection, Output, answered_probe
from .process import feed, streamed


class LocalAccess(Access):
    def log_in(self, prompter: Prompter | None) -> Connection:
        if os.name != "posix" or not shutil.which("bash"):
            raise Failure(
                "'local' needs Linux or macOS, with bash.", advice="On Windows, run it in WSL."
            )
        return Local()


class Local(Connection):
    host = "this computer"
    inherits_environment = True

    def __init__(self) -> None:
        # The JupyterLab that came with gpunb serves where the user's active environment has none.
        path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        self._environment = {**os.environ, "PATH": path, variables.LAB_ONLY: "1"}

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        return feed(BASH, script, timeout, self._environment, cancellation)

    def shell(self) -> AbstractContextManager[socket.socket]:
        return streamed(BASH, self._environment)

    def dial(self, host: str, port: int) -> socket.socket:
        return socket.create_connection((host, port), timeout=10)

    def probe(self) -> AbstractContextManager[Future[bool]]:
        return answered_probe(True)

    def forwarding_refusal(self) -> str | None:
        return None

    def close(self) -> None:
        """Nothing was opened."""
