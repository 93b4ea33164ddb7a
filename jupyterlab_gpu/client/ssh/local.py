"""This computer as its own login node."""

import os
import shutil
import socket
import sysconfig

from ..errors import Failure
from .connection import BASH, Connection, Output, feed


class Local(Connection):
    inherits_environment = True

    def __init__(self) -> None:
        if os.name != "posix" or not shutil.which("bash"):
            raise Failure(
                "'local' needs Linux or macOS, with bash.", advice="On Windows, run gpunb in WSL."
            )
        # The JupyterLab that came with gpunb serves where the user's active environment has none.
        path = os.pathsep.join([os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])
        self._environment = {**os.environ, "PATH": path, "GPUNB_LAB_ONLY": "1"}

    def run(self, script: bytes, timeout: float) -> Output:
        return feed(BASH, script, timeout, self._environment)

    def dial(self, host: str, port: int) -> socket.socket:
        return socket.create_connection((host, port), timeout=10)

    def forwarding_refusal(self) -> str | None:
        return None

    def complaints(self) -> str:
        return ""

    def close(self) -> None:
        """Nothing was opened."""
