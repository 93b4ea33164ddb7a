"""Install what the test cluster's modules and users point at, unless it is there already.

python -m tests.cluster.software FOLDER [NAME]

NAME is one of ON_DEMAND, which only thorough tests need.
"""

import inspect
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.cluster import newer_slurm, wine
from tests.conda_forge import from_conda_forge

CHECKOUT = Path(__file__).resolve().parents[2]
RELEASE = "0b751c899f50574f5b176ea145cf38e015f413fe"


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{done.stderr}")


def whole_from_pypi(prefix, *specs):
    run("uv", "venv", "--python=/usr/bin/python3", prefix)
    # Users cannot write .pyc files here, so compile now or every start pays for it.
    flags = ("--link-mode=copy", "--compile-bytecode", f"--python={prefix}")
    run("uv", "pip", "install", *flags, *specs)


def from_pypi(prefix, *specs):
    whole_from_pypi(prefix, *specs)
    # Optional, and importing it is half of the time that each Jupyter takes to start.
    run("uv", "pip", "uninstall", f"--python={prefix}", "rfc3987-syntax")


def jupyter(prefix):
    """Today's JupyterLab and Notebook, with no gpunb in it."""
    from_pypi(prefix, "jupyterlab", "notebook", "ipywidgets", "matplotlib", "tqdm")


def usual_jupyter(prefix):
    """What `pip install jupyterlab` gives, with nothing taken out."""
    whole_from_pypi(prefix, "jupyterlab")


def jupyter40(prefix):
    """The oldest that the sidebar supports, on a server of their time."""
    server = ("jupyter-server==2.7.*", "tornado<6.5")
    from_pypi(prefix, "jupyterlab==4.0.*", "notebook==7.0.*", *server, "matplotlib")


def wheels(prefix):
    """In place of an index, for `gpunb install`: the cluster has no way out."""
    python = ("--only-binary=:all:", f"--python-version={_system_python()}")
    packages = ("jupyterlab", "ipywidgets", "humanize")
    run(sys.executable, "-m", "pip", "download", *python, f"--dest={prefix}", *packages)


def checkout_wheels(prefix):
    """The same, for scripts/check-scheduler, which installs the checkout into a venv."""
    python = ("--only-binary=:all:", f"--python-version={_system_python()}")
    packages = (CHECKOUT, "hatchling", "editables", "pytest")
    run(sys.executable, "-m", "pip", "download", *python, f"--dest={prefix}", *packages)


def _system_python():
    program = "import platform; print(platform.python_version())"
    return subprocess.check_output(["/usr/bin/python3", "-c", program], text=True).strip()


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


def gpunb_0b751c8(prefix):
    """The release from which users upgrade."""
    from_pypi(prefix, f"git+{CHECKOUT.as_uri()}@{RELEASE}")


def lightning(prefix):
    """Real frameworks that read the scheduler's variables."""
    run("/usr/bin/python3", "-m", "venv", prefix)
    # By pip, which the same settings as for .venv lead to the CPU build.
    run(prefix / "bin/pip", "install", "torch==2.13.0")
    run(prefix / "bin/pip", "install", "torch==2.13.0", "lightning", "accelerate", "ipykernel")


def server_proxy(prefix):
    from_pypi(prefix, "jupyterlab", "jupyter-server-proxy")


def tensorboard(prefix):
    from_pypi(prefix, "jupyterlab", "tensorboard")


def widgets40(prefix):
    """`jupyter40`, with an ipywidgets of its time."""
    server = ("jupyter-server==2.7.*", "tornado<6.5")
    widgets = ("ipywidgets==8.1.1", "jupyterlab-widgets==3.0.9", "tqdm")
    from_pypi(prefix, "jupyterlab==4.0.*", *server, *widgets)


def windows(prefix):
    wine.install(prefix)


def openssh(prefix):
    """For a node with no sshd. It is also the newest, in which sshd is several programs."""
    from_conda_forge(prefix, "openssh>=10")


def code_server(prefix):
    """VS Code's own server cannot be had from a registry. This is built from the same source."""
    from_conda_forge(prefix, "code-server")


def slurm2411(prefix):
    newer_slurm.install(prefix)


ON_DEMAND = {
    make.__name__: make
    for make in (lightning, server_proxy, tensorboard, widgets40, slurm2411, windows)
}
ON_DEMAND |= {make.__name__: make for make in (openssh, code_server, checkout_wheels)}
ON_DEMAND |= {usual_jupyter.__name__: usual_jupyter}


def has_the_release():
    """Without it, only the tests that need it fail."""
    command = ["git", "-C", CHECKOUT, "cat-file", "-e", f"{RELEASE}^{{commit}}"]
    return shutil.which("git") and subprocess.run(command, capture_output=True).returncode == 0


def install(make):
    prefix = Path(sys.argv[1], make.__name__)
    recipe, stamp = inspect.getsource(make), prefix / ".complete"
    if not (stamp.exists() and stamp.read_text() == recipe):
        print(f"cluster: installing {prefix}", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        make(prefix)
        stamp.write_text(recipe)


if __name__ == "__main__":
    wanted = [python36, python27, conda, jupyter, jupyter40, wheels, apptainer]
    if has_the_release():
        wanted.append(gpunb_0b751c8)
    wanted = [ON_DEMAND[name] for name in sys.argv[2:]] or wanted
    with ProcessPoolExecutor(3) as pool:  # much of it is waiting for downloads
        list(pool.map(install, wanted))
