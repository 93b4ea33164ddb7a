"""Runs the checkout's gpunb on this machine, in a home folder of its own."""

import os
import shutil
import signal
import sys

from tests.cluster.client import Client
from tests.release.promises import ROOT, SAMPLES


class Process(Client):
    """A gpunb that runs on this machine itself, with no nsenter above it."""

    def _pids(self):
        return [self._process.pid] if self.status is None else []


class Computer:
    """The checkout's gpunb on this machine, with the sample's config file in a home of its own.

    It seems to be the samples' cluster too, though no scheduler answers and ssh goes nowhere.
    """

    STAND_INS = "ssh sbatch srun squeue scancel scontrol sinfo qsub qrsh qstat qdel qconf"
    MAIN = "import sys; from jupyterlab_gpu.client.cli.main import main; sys.exit(main())"

    def __init__(self, home):
        self.home = home
        self.sessions = home / ".gpunb/sessions"
        self._processes = []
        for name in self.STAND_INS.split():
            self._write(f"bin/{name}", "#!/bin/sh\nexit 1\n").chmod(0o755)
        self._write("slurm.conf", "ClusterName=test\nSlurmctldHost=login\n")
        self._write("gridengine/default/common/act_qmaster", "login\n")
        for file, folder in [
            (SAMPLES / "config.toml", home / ".config/gpunb"),
            (ROOT / "tests/cluster/conf/jupyter_server_config.json", home / ".jupyter"),
        ]:
            folder.mkdir(parents=True)
            shutil.copy(file, folder)
        self._variables = {
            "HOME": home,
            "PATH": f"{home}/bin:{os.defpath}",
            "PYTHONPATH": ROOT,
            "PYTHONUTF8": 1,
            "XDG_CONFIG_HOME": home / ".config",
            "XDG_STATE_HOME": home / ".local/state",
            "SLURM_CONF": home / "slurm.conf",
            "SGE_ROOT": home / "gridengine",
        }

    def start(self, *arguments):
        """From /, because the folder is part of a request for `local`."""
        variables = [f"{name}={value}" for name, value in self._variables.items()]
        command = ["env", "-i", *variables, sys.executable, "-c", self.MAIN, *arguments]
        self._processes.append(Process(["sh", "-c", 'cd / && exec "$@"', "sh", *command]))
        return self._processes[-1]

    def gpunb(self, *arguments):
        return self.start(*arguments).finish()

    def close(self):
        """After a failure, a session may still be running."""
        for token in self.sessions.glob("*/token"):
            self.gpunb("stop", "local", token.parent.name)
        for process in self._processes:
            process.signal(signal.SIGTERM)
        for process in self._processes:
            process.finish()

    def _write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path
