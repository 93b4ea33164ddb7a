"""A JupyterLab on the machine that runs the tests, in a home folder of its own."""

import contextlib
import json
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.cluster.jupyter import Jupyter
from tests.waiting import PATIENCE, wait_for

BIN = Path(sys.executable).parent
TESTS = Path(__file__).parents[1]
WORKLOAD = f"import sys; sys.path.append({str(TESTS / 'driver')!r}); import workload"


def configure(home, code):
    """Writes the config file of a Jupyter that has yet to start."""
    (home / ".jupyter").mkdir()
    (home / ".jupyter/jupyter_server_config.py").write_text(code)


def run_gpunb(home, environ, *arguments):
    options = {"env": environ, "cwd": home, "stdin": subprocess.DEVNULL, "text": True}
    return subprocess.run([BIN / "gpunb", *arguments], capture_output=True, **options)


class Lab(Jupyter):
    """As after a plain `pip install`, and under a hub's kind of base URL."""

    _ending = signal.SIGTERM

    def __init__(self, home, environ):
        self.home = home
        (home / ".jupyter").mkdir(exist_ok=True)
        shutil.copy(TESTS / "cluster/conf/jupyter_server_config.json", home / ".jupyter")
        # Kernels' sockets go here, and a test's own folder has too long a path for them.
        self._runtime = tempfile.TemporaryDirectory()
        environ = {**environ, "JUPYTER_RUNTIME_DIR": self._runtime.name}
        with (home / "log").open("w") as log:
            self.process = subprocess.Popen(
                self._command(), cwd=home, env=environ, stdout=log, stderr=subprocess.STDOUT
            )

    def __enter__(self):
        try:
            super().__init__(wait_for(self._url, (self.home / "log").read_text))
            wait_for(self._answers, "Jupyter")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.send_signal(self._ending)
        self.process.wait(PATIENCE)
        self._runtime.cleanup()

    def history(self):
        """What a new page is sent for its charts. Asking for it causes no sample."""
        with contextlib.closing(self.websocket("jupyterlab-gpu/v1/stream")) as stream:
            return json.loads(stream.recv())

    def _command(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = ["--no-browser", "--allow-root", f"--port={port}", "--ip=127.0.0.1"]
        options.append("--KernelManager.transport=ipc")  # another test could take a kernel's port
        return [BIN / "jupyter-lab", *options, "--ServerApp.base_url=/user/me/"]

    def _url(self):
        for file in Path(self._runtime.name).glob("jpserver-*.json"):
            if (text := file.read_text()).endswith("}"):
                return "{url}lab?token={token}".format(**json.loads(text))
        return None

    def _answers(self):
        try:
            return self.request("GET", "api").ok
        except OSError:
            return False


class Session(Lab):
    """`gpunb connect local`."""

    program = BIN / "gpunb"
    _ending = signal.SIGINT

    def _command(self):
        return [self.program, "connect", "local", "--json", "--no-browser"]

    def _url(self):
        lines = (self.home / "log").read_text().splitlines(keepends=True)
        ready = [line for line in lines if '"ready"' in line and line.endswith("\n")]
        return ready and json.loads(ready[0])["url"]
