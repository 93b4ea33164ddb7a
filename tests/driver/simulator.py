"""A machine with the stand-in driver, as a test sees it."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

BUILD = Path(__file__).with_name("build")
MIB = 2**20
NO_SUCH_PID = 4_190_000

CARD = {"memory": 16384, "utilization": 0, "temperature": 40, "power": 55, "power_limit": 250}


def uuid(place, kind="GPU"):
    """That of the scenario's nth section."""
    return f"{kind}-ab{place:02x}0000-0000-4000-8000-00000000cafe"


def card(**changes):
    """None leaves a reading out, which makes it unsupported."""
    return "gpu", {**CARD, **changes}


def mig_card(**changes):
    return card(mig=1, utilization=None, **changes)


def mig_slice(gpu_instance, **changes):
    name = "Simulated A100 MIG 1g.10gb"
    return "slice", {"name": name, "memory": 9728, "gpu_instance": gpu_instance, **changes}


def job_on_a_node_without_gres(folder):
    """The variables of a Slurm job that has the whole of a node on which Slurm counts no GPUs."""
    scontrol = folder / "slurm/scontrol"
    scontrol.parent.mkdir()
    scontrol.write_text("#!/bin/sh\necho NodeName=c301 CPUEfctv=32 CPUTot=32 'Gres=(null)'\n")
    scontrol.chmod(0o755)
    job = {"SLURM_JOB_ID": "1", "SLURMD_NODENAME": "c301", "SLURM_CPUS_ON_NODE": "32"}
    return {**job, "PATH": f"{scontrol.parent}:{os.defpath}"}


class Simulator:
    def __init__(self, libraries, folder):
        self._libraries = libraries
        self._folder = folder
        self._scenario = folder / "gpus.ini"

    @staticmethod
    def build(folder):
        subprocess.run([BUILD, folder], check=True)
        return folder

    def set(self, *devices, **machine):
        """Processes that are already running see the change."""
        lines = _lines(machine)
        for kind, keys in devices:
            lines += [f"[{kind}]", *_lines(keys)]
        draft = self._folder / "draft.ini"
        draft.write_bytes("\n".join(lines).encode(errors="surrogateescape"))
        draft.replace(self._scenario)

    def copy_of(self, library, folder):
        """Puts a library in another folder too, and gives that for `environ`'s `libraries`."""
        return shutil.copytree(self._libraries / library, self._folder / folder, dirs_exist_ok=True)

    @contextlib.contextmanager
    def running(self, statements, **variables):
        """A process that has run these statements, with `workload`, and now waits."""
        command = [
            sys.executable,
            "-c",
            f"import workload; {statements}; print(flush=True); input()",
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": BUILD.parent}
        with subprocess.Popen(command, env=self.environ(**variables), **pipes) as process:
            try:
                assert process.stdout.readline(), f"{statements} failed"
                yield process
            finally:
                process.kill()

    def environ(self, libraries=("nvml", "cuda"), **variables):
        """A whole environment, with nothing of a job that the tests may run in."""
        return {
            "PATH": os.defpath,
            "HOME": str(self._folder),
            "LD_LIBRARY_PATH": ":".join(str(self._libraries / name) for name in libraries),
            "SIMULATED_GPUS": str(self._scenario),
            "SIMULATED_GPUS_LEDGER": str(self._folder / "ledger"),
            "GPUNB_SYSTEM_ROOT": str(self._folder),  # which hides this machine's own AMD GPU
            **{name: value for name, value in variables.items() if value is not None},
        }


def _lines(keys):
    return [
        f"{key} = {each}"
        for key, value in keys.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not None
    ]
