"""What travels to the cluster runs there on Python 3.6, with none of the client."""

import re
import subprocess

import pytest

from jupyterlab_gpu.client.remote import payload
from tests.cluster.rig import SOFTWARE

# Run for their effects, all but the first by whatever Python the user's environment has.
SCRIPTS = (
    "node/__main__.py",
    "hooks/run_notebook.py",
    "hooks/kernelspec.py",
    "hooks/project_imports.py",
    "hooks/server_config.py",
    "hooks/sidebar.py",
    "hooks/container_kernels.py",
    "hooks/proxy_links.py",
    "hooks/startup.py",
    "hooks/lab_version.py",
)
# Loaded only beside JupyterLab 4, and in a kernel that is new enough for cloudpickle.
NEED_PYTHON_3_8 = ("jupyterlab_gpu/server/", "jupyterlab_gpu/variables/")


@pytest.fixture
def unpacked(tmp_path):
    packed = payload.archive(payload.files())
    subprocess.run(["tar", "-xzf", "-"], input=packed, cwd=tmp_path, check=True)
    return tmp_path


def run(environment, folder, *arguments):
    python = SOFTWARE / environment / "bin/python"
    done = subprocess.run([python, "-Es", *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_payload_has_no_client_and_no_caches():
    assert "jupyterlab_gpu/node/supervisor.py" in payload.files()
    assert [name for name in payload.files() if re.search(r"/client/|\.pyc$", name)] == []


def test_cloudpickle_travels_with_its_licence():
    assert b"class Pickler" in payload.files()["cloudpickle/cloudpickle.py"]
    assert b"Redistribution and use" in payload.files()["cloudpickle/LICENSE"]


@pytest.mark.usefixtures("running_cluster")
def test_every_module_imports_on_a_real_python_3_6(unpacked):
    modules = [
        name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for name in payload.files()
        if name.startswith("jupyterlab_gpu/") and name.endswith(".py")
        if not name.endswith(SCRIPTS) and not name.startswith(NEED_PYTHON_3_8)
    ]
    program = f"import sys, {', '.join(modules)}; print(sys.version[:3])"

    assert run("python36", unpacked, "-c", program) == (0, "3.6\n")
    others = [name for name in payload.files() if name.startswith(NEED_PYTHON_3_8)]
    assert run("python36", unpacked, "-m", "py_compile", *others) == (0, "")


@pytest.mark.usefixtures("running_cluster")
def test_the_scripts_compile_on_python_2_7(unpacked):
    scripts = [f"jupyterlab_gpu/{name}" for name in SCRIPTS]

    assert run("python27", unpacked, "-m", "py_compile", *scripts) == (0, "")
