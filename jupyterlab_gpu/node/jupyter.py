"""One run of the Jupyter server, in the user's environment, on the node's loopback."""

import contextlib
import glob
import importlib
import json
import os
import subprocess
import threading
import time
from typing import IO, Any, Dict, List, Optional, Tuple

from .. import proc
from ..job.stopping_file import is_stopping
from ..record import variables
from ..record.contents import Description
from ..record.folder import Folder
from ..wire import ports
from . import loopback
from .environment import Environment
from .exceptions import SessionFailed, SessionOver
from .work import Work

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_START_SCRIPT = os.path.join(_PACKAGE, "scripts", "start-jupyter.sh")
# Jupyter gives its kernels 5 seconds to stop. It sometimes hangs afterwards, holding the GPUs.
_STOPPING_SECONDS = 15


class Jupyter:
    def __init__(
        self, folder: Folder, token: str, runtime: str, port: int, environment: Environment
    ) -> None:
        """Starts the server, and does not wait for it."""
        self.port = port
        self._session = folder.description
        self._token = token
        self._runtime = runtime
        self._serving_at = time.monotonic()
        for stale in glob.glob(self._server_files()):
            os.unlink(stale)
        _write_settings(self._session, runtime)
        start = [*environment.wrapper, "/bin/sh", _START_SCRIPT, runtime, str(port)]
        environ = {**os.environ, variables.RUNTIME: runtime}
        if self._session.asked.container and os.path.isdir(folder.path("../../jupyter")):
            environ[variables.OUTSIDE_CONTAINER] = "1"  # the script may prefer `gpunb install`'s
        leftovers = [runtime, *folder.secret_paths()]
        self._work = Work(
            start, leftovers, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self._logger = threading.Thread(target=self._log, args=(self._work.output,), daemon=True)
        self._logger.start()
        importlib.import_module("http.client")  # slow, so while Jupyter starts and not before

    def exit_status(self) -> Optional[int]:
        """As a shell gives it, or None while it runs."""
        status = self._work.poll("Jupyter")
        return 128 - status if status and status < 0 else status

    def raise_if_over(self) -> None:
        status = self.exit_status()
        if status == 0 or (status is None and self._is_stuck_stopping()):
            raise SessionOver("shutdown")
        if status is not None:
            raise SessionFailed(
                f"Jupyter died with status {status}.",
                "If it ran out of memory (status 137), ask for more with --mem.",
                self._work.status,
            )

    def stop(self) -> None:
        self._work.stop()
        self._logger.join(1)

    def is_ready(self) -> bool:
        """Whether our server, and not a rival for its port, answers to the token and only to it."""
        if not glob.glob(self._server_files()):
            return False
        # Another session has another base URL, so it says 404 and never sees our token.
        anonymous, _ = self._ask("api/kernels", {})
        if anonymous == 200:
            raise SessionFailed(
                "Jupyter answered without its token, so anyone on the node could have used it.",
                "Remove the setting that turns authentication off from your Jupyter configuration.",
            )
        return anonymous in (302, 401, 403) and self.ask("api/kernels")[0] == 200

    def listing(self, path: str) -> Optional[List[Dict[str, Any]]]:
        """What an API path lists, or None if Jupyter does not answer. It may lack the path."""
        status, body = self.ask(path)
        return list(json.loads(body.decode())) if status == 200 else [] if status == 404 else None

    def ask(
        self, path: str, post: Optional[Dict[str, Any]] = None, seconds: float = 5
    ) -> Tuple[Optional[int], bytes]:
        """The status and the body of its answer to the owner. No status if there is none."""
        body = None if post is None else json.dumps(post)
        return self._ask(path, {"Authorization": "token " + self._token}, body, seconds)

    def server_pid(self) -> Optional[int]:
        with contextlib.suppress(ValueError, IndexError, KeyError):
            return int(json.loads(proc.read(glob.glob(self._server_files())[0]))["pid"])
        return None

    def front_page(self) -> str:
        return "lab" if os.path.exists(os.path.join(self._runtime, "lab")) else "tree"

    def _is_stuck_stopping(self) -> bool:
        if not is_stopping(self._runtime, self.port):
            self._serving_at = time.monotonic()
        return time.monotonic() - self._serving_at > _STOPPING_SECONDS

    def _server_files(self) -> str:
        return os.path.join(glob.escape(self._runtime), "??server-*.json")

    def _ask(
        self, path: str, headers: Dict[str, str], body: Optional[str] = None, seconds: float = 5
    ) -> Tuple[Optional[int], bytes]:
        import http.client

        server = http.client.HTTPConnection(ports.LOOPBACK, self.port)
        try:
            server.sock = loopback.connect(self.port, seconds=seconds)
            method = "GET" if body is None else "POST"
            server.request(method, f"/{self._session.session_id}/{path}", body, headers)
            response = server.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException):
            return None, b""
        finally:
            server.close()

    def _log(self, output: IO[bytes]) -> None:
        """Copies its output to the log, without the token: older servers log whole URLs."""
        token = self._token.encode()
        for line in iter(lambda: output.readline(1 << 20), b""):
            with contextlib.suppress(OSError):  # a full disk must not stall Jupyter
                os.write(1, line.replace(token, b"..."))


def _write_settings(session: Description, runtime: str) -> None:
    """Leaves hooks/server_config.py what it needs of the record, which it cannot import."""
    settings = {
        "session_id": session.session_id,
        "has_own_root": session.asked.dir is not None,
        "kernel_ipc": session.asked.kernel_ipc,
    }
    with open(os.path.join(runtime, "settings.json"), "w") as file:
        json.dump(settings, file)
