"""Install what the test cluster's modules and users point at, unless it is there already.

software.py FOLDER
"""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import rattler


def from_conda_forge(prefix, *specs):
    async def create():
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=system)
        await rattler.install(records, prefix, show_progress=False)

    asyncio.run(create())


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")


def jupyter(prefix):
    """Today's JupyterLab, with no gpunb in it."""
    run("uv", "venv", "--python=/usr/bin/python3", prefix)
    # Users cannot write .pyc files here, so compile now or every start pays for it.
    flags = ("--link-mode=copy", "--compile-bytecode", f"--python={prefix}")
    run("uv", "pip", "install", *flags, "jupyterlab")


def python36(prefix):
    """What zrek's newest module holds."""
    from_conda_forge(prefix, "python=3.6", "pip")
    run(prefix / "bin/python", "-m", "pip", "install", "notebook==5.5.0", "tornado<6")


def python27(prefix):
    """A notebook from before tokens, as in zrek's older modules."""
    from_conda_forge(prefix, "python=2.7", "pip")
    run(prefix / "bin/python", "-m", "pip", "install", "notebook==4.2.3", "tornado<5")


def conda(prefix):
    """conda itself, with an environment that has a kernel and no server."""
    from_conda_forge(prefix, "conda", "python=3.12")
    from_conda_forge(prefix / "envs/science", "python=3.12", "ipykernel")


def apptainer(prefix):
    from_conda_forge(prefix, "apptainer")


if __name__ == "__main__":
    for make in (jupyter, python36, python27, conda, apptainer):
        prefix = Path(sys.argv[1], make.__name__)
        if not (prefix / ".complete").exists():
            print(f"cluster: installing {prefix}", flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            make(prefix)
            (prefix / ".complete").touch()
