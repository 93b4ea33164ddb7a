"""The ways from the laptop to a Jupyter on a node. Each is a block that yields its address."""

import contextlib
import functools
import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import tomlkit

from tests.cluster.rig import SCRIPT, SOFTWARE
from tests.waiting import PATIENCE, wait_for

MODULE = "jupyterlab/usual"
SITE = ("zrek", "--host", "login")
GRID_ENGINE, SLURM = "Grid Engine", "Slurm"
#: For each scheduler, how a job is asked for by hand, and by gpunb.
BY_HAND = {GRID_ENGINE: ["qrsh", "-l", "k40"], SLURM: ["srun", "--pty", "-G", "A100:1"]}
BY_GPUNB = {GRID_ENGINE: (*SITE, "--k40"), SLURM: ("login", "-G", "A100:1")}
#: The one that gpunb prefers. ssh's default is slower on these processors.
CIPHER = "-caes128-gcm@openssh.com"
#: The recipe's port, on the node and on the laptop. gpunb is kept clear of it.
PORT = 7000


class Command:
    """Runs on the laptop until the end of the block."""

    def __init__(self, *words, ending=signal.SIGTERM):
        self._ending = ending
        self._said = ""
        self._process = subprocess.Popen(
            [SCRIPT, "laptop", *map(str, words)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )

    @property
    def pid(self):
        """Its own, and not that of the nsenter above it."""
        pid = self._process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def type(self, line):
        print(line, file=self._process.stdin, flush=True)

    def prints(self, pattern):
        for line in self._process.stdout:
            self._said += line
            if found := re.search(pattern, line):
                return found[1]
        raise SystemExit(f"{self._process.args[2:]} ended:\n{self._said}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError, ValueError):
            os.kill(self.pid, self._ending)
        self._process.communicate(timeout=PATIENCE)


def offer_usual_jupyter(rig):
    """Gives alice the module. The tests' own JupyterLab lacks a dependency that is slow to load."""
    rig.control("software", "usual_jupyter")
    module = f"prepend_path('PATH', '{SOFTWARE}/usual_jupyter/bin')\n"
    rig.write("alice", f"modules/{MODULE}.lua", module)
    rig.write("alice", ".profile", "MODULEPATH=$HOME/modules:$MODULEPATH\n")


def timed(*words):
    began = time.monotonic()
    subprocess.run([SCRIPT, "laptop", *words], check=True, capture_output=True)
    return time.monotonic() - began


def address(port, token):
    return f"http://127.0.0.1:{port}/lab?token={token}"


@contextlib.contextmanager
def recipe_server(rig, scheduler=GRID_ENGINE):
    """The guide's first terminal. Yields the token."""
    job = f"module load {MODULE}; jupyter-lab --no-browser --port={PORT} --ip=$(hostname)"
    shell = ["bash", "-lc", job]
    words = [shlex.join(shell)] if scheduler == GRID_ENGINE else shell  # qrsh parses them again
    with Command("ssh", "-tt", CIPHER, "login") as terminal:
        terminal.type(shlex.join([*BY_HAND[scheduler], *words]) + "; exit")
        try:
            yield terminal.prints(r"token=(\w+)")
        finally:
            rig.kill(f"jupyter-lab --no-browser --port={PORT}")
            rig.on("login", "scancel --user=alice --name=bash")


def ssh_forward(*ports):
    """The guide's second terminal. Its shell makes ssh send small packets at once."""
    return Command("ssh", "-tt", CIPHER, *(f"-L{port}:besso:{port}" for port in ports), "login")


def sshtunnel(*ports):
    ends = ["-L", *(f"127.0.0.1:{p}" for p in ports), "-R", *(f"besso:{p}" for p in ports)]
    return Command(rivals() / "sshtunnel", "-U", "alice", "-t", *ends, "--", "login")


@contextlib.contextmanager
def recipe(rig, scheduler=GRID_ENGINE):
    with recipe_server(rig, scheduler) as token, ssh_forward(PORT):
        yield address(PORT, token)


@contextlib.contextmanager
def jupyter_forward(rig):
    options = (f"--port={PORT}", "--launch-command=qrsh -l k40", "--conda-env=any")
    quiet = ("env", "BROWSER=true", "COLUMNS=200")
    with Command(*quiet, rivals() / "jupyter-forward", "login", *options) as command:
        try:
            yield address(PORT, command.prints(r"Jupyter Lab URL: .*token=(\w+)"))
        finally:
            rig.kill("jupyter-lab --no-browser --ip=besso")


def gpunb(verb, *options, scheduler=GRID_ENGINE):
    """Ctrl-C stops a session that it started, and leaves any other."""
    what = (*BY_GPUNB[scheduler], "--module", MODULE) if verb == "connect" else SITE
    return Command("gpunb", verb, *what, "--no-browser", *options, ending=signal.SIGINT)


@contextlib.contextmanager
def address_from(command):
    with command:
        yield command.prints(r"(http://\S+token=\w+)")


def connect(scheduler=GRID_ENGINE):
    return address_from(gpunb("connect", scheduler=scheduler))


def await_answer(rig, url):
    jupyter, deadline = rig.jupyter_at(url), time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if jupyter.request("GET", "api/kernels").ok:
                return jupyter
        time.sleep(0.005)
    raise SystemExit(f"{url} did not answer.")


@contextlib.contextmanager
def running_session(rig):
    """One that no client is attached to."""
    command = gpunb("connect")
    with address_from(command):
        os.kill(command.pid, signal.SIGTERM)
        command.prints("(Left)")
    yield
    timed("gpunb", "stop", *SITE)


def settle(rig):
    """Nobody starts with a login, or behind someone else's job."""
    rig.end_shared_logins()
    wait_for(lambda: not rig.on("login", "qstat -u '*'; squeue -h"), "the queues to empty")


@functools.cache
def rivals():
    """The folder of their commands. They need paramiko too, but should not choose gpunb's."""
    project = tomlkit.parse((Path(__file__).parents[2] / "pyproject.toml").read_text())
    packages = project["project"]["optional-dependencies"]["benchmark"]
    prefix = SOFTWARE / "rivals"
    subprocess.run(
        ["uv", "venv", "-q", "--allow-existing", "-p/usr/bin/python3", prefix], check=True
    )
    install = ["uv", "pip", "install", "-q", "--link-mode=copy", "--compile-bytecode"]
    subprocess.run([*install, "-p", prefix, *packages], check=True)
    return prefix / "bin"
