"""One run of the Jupyter server, in the user's environment, on the node's loopback."""

import contextlib
import glob
import importlib
import json
import os
import socket
import subprocess
import tempfile
import threading
from typing import IO, Any, Dict, List, Optional, Tuple

from .. import proc
from . import keeper, ports
from .folder import Ended, Folder, Problem

_HERE = os.path.dirname(os.path.abspath(__file__))

# A socket's path ends at 103 bytes on macOS and 107 on Linux; ours adds 66 to its parent's.
_LONGEST_PARENT = 37


def make_runtime_folder() -> str:
    """A private, node-local folder for Jupyter's runtime files and its kernels' sockets.

    TMPDIR comes first because schedulers that set it also remove it after a killed job.
    """
    for parent in (os.environ.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"):
        if parent and len(os.fsencode(parent)) <= _LONGEST_PARENT:
            with contextlib.suppress(OSError):
                return _folder_for_sockets(os.path.abspath(parent))
    raise Problem(
        "This node has no writable temporary folder.",
        "Try again, on another node if you can, and tell the site that /tmp is full or closed.",
    )


def _folder_for_sockets(parent: str) -> str:
    folder = tempfile.mkdtemp(prefix="gpunb-", dir=parent)
    trial = os.path.join(folder, "trial")
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.bind(trial)
        os.unlink(trial)
    except OSError:
        os.rmdir(folder)
        raise
    return folder


class Jupyter:
    def __init__(self, folder: Folder, runtime: str, port: int, wrapper: List[str]) -> None:
        """`wrapper` runs a command in the session's environment."""
        self.port = port
        self._folder = folder
        self._runtime = runtime
        for stale in glob.glob(self._server_files()):
            os.unlink(stale)
        start = ["/bin/sh", os.path.join(_HERE, "start-jupyter.sh"), runtime, str(port)]
        environ = dict(os.environ, GPUNB_RUNTIME=runtime)
        if "container" in folder.session["request"] and os.path.isdir(folder.path("../../jupyter")):
            environ["GPUNB_OUTSIDE_CONTAINER"] = "1"  # start-jupyter.sh may prefer that server
        self._keeper = subprocess.Popen(
            keeper.command([*wrapper, *start], [runtime, *folder.secrets()]),
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self._logger = threading.Thread(target=self._log, args=(self._keeper.stdout,), daemon=True)
        self._logger.start()
        importlib.import_module("http.client")  # slow, so while Jupyter starts and not before

    def exit_status(self) -> Optional[int]:
        return self._keeper.poll()

    def check(self) -> None:
        status = self.exit_status()
        if status == 0:
            raise Ended("shutdown")
        if status is not None:
            raise Problem(
                f"Jupyter died with status {status}.",
                "If it ran out of memory (status 137), ask for more with --mem.",
            )

    def stop(self) -> None:
        self._keeper.terminate()
        self._keeper.wait()
        self._logger.join(1)

    def is_ready(self) -> bool:
        """Whether our server, and not a rival for its port, answers to the token and only to it."""
        if not glob.glob(self._server_files()) or ports.owners(self.port) - {os.getuid()}:
            return False
        # Another session has another base URL, so it says 404 and never sees our token.
        anonymous, _ = self._ask("api/kernels", {})
        if anonymous == 200:
            raise Problem(
                "Jupyter answered without its token, so anyone on the node could have used it.",
                "Remove the setting that turns authentication off from your Jupyter configuration.",
            )
        return anonymous in (302, 401, 403) and self._ask_as_owner("api/kernels")[0] == 200

    def listing(self, path: str) -> Optional[List[Dict[str, Any]]]:
        """None if it does not answer. A server may have no terminals at all."""
        if self.exit_status() is not None:
            return None  # the port may be someone else's by now
        status, body = self._ask_as_owner(path)
        return list(json.loads(body.decode())) if status == 200 else [] if status == 404 else None

    def server_pid(self) -> Optional[int]:
        with contextlib.suppress(ValueError, IndexError, KeyError):
            return int(json.loads(proc.read(glob.glob(self._server_files())[0]))["pid"])
        return None

    def front_page(self) -> str:
        return "lab" if os.path.exists(os.path.join(self._runtime, "lab")) else "tree"

    def _server_files(self) -> str:
        return os.path.join(glob.escape(self._runtime), "??server-*.json")

    def _ask_as_owner(self, path: str) -> Tuple[Optional[int], bytes]:
        return self._ask(path, {"Authorization": "token " + self._folder.token})

    def _ask(self, path: str, headers: Dict[str, str]) -> Tuple[Optional[int], bytes]:
        import http.client

        server = http.client.HTTPConnection(ports.LOOPBACK, self.port, timeout=5)
        try:
            server.request("GET", f"/{self._folder.session['id']}/{path}", headers=headers)
            response = server.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            return None, b""
        finally:
            server.close()

    def _log(self, output: IO[bytes]) -> None:
        """Older servers log whole URLs, and users paste logs into tickets."""
        token = self._folder.token.encode()
        for line in iter(lambda: output.readline(1 << 20), b""):
            with contextlib.suppress(OSError):  # a full disk must not stall Jupyter
                os.write(1, line.replace(token, b"..."))
