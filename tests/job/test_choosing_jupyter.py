"""`gpunb install`'s JupyterLab serves only where the environment has none that fits the sidebar."""

import subprocess
import sys

import pytest

from jupyterlab_gpu.client.remote.payload import PACKAGE
from tests.client.stand_ins import folder_of_tools, stand_in

CHOOSE = (
    '. "$GPUNB_PAYLOAD/jupyterlab_gpu/scripts/find-jupyter.sh"; choose_server && echo "$server"'
)


@pytest.fixture
def private(tmp_path):
    folder = tmp_path / "state/jupyter"
    stand_in(folder / "bin/python", f'exec "{sys.executable}" -S "$@"')
    (folder / "gpunb-complete").touch()
    return folder


@pytest.fixture
def choose(tmp_path):
    """The server that a job would run, from tmp_path; None if there is none."""
    payload = tmp_path / "state/payload/digest"
    payload.mkdir(parents=True)
    (payload / PACKAGE.name).symlink_to(PACKAGE)
    path = f"{tmp_path}/env/bin:{folder_of_tools(tmp_path / 'tools')}"

    def run():
        environ = {"PATH": path, "GPUNB_PAYLOAD": str(payload)}
        done = subprocess.run(["sh", "-c", CHOOSE], env=environ, capture_output=True, text=True)
        assert done.stderr == ""
        return done.stdout.strip().removeprefix(f"{tmp_path}/") or None

    return run


OWN, PRIVATE = "env/bin/jupyter-lab", "state/jupyter/bin/jupyter-lab"


@pytest.mark.parametrize("has_metadata", [True, False], ids=["by its metadata", "by asking it"])
@pytest.mark.parametrize(
    ("version", "server"), [("3.6.8", PRIVATE), ("4.0.0rc1", OWN), ("10.1.0", OWN)]
)
def test_only_a_lab_older_than_4_is_replaced(
    tmp_path, private, choose, version, server, has_metadata
):
    stand_in(tmp_path / OWN, "exit 1" if has_metadata else f"echo a warning; echo {version}")
    if has_metadata:
        packages = tmp_path / "env/lib/python3.11/site-packages"
        (packages / f"jupyterlab-{version}.dist-info").mkdir(parents=True)

    assert choose() == server


def test_the_private_python_is_not_started_where_the_lab_is_new_enough(tmp_path, private, choose):
    stand_in(tmp_path / OWN, "echo 4.2.0")
    stand_in(private / "bin/python", f': >"{tmp_path}/started"')

    assert choose() == OWN
    assert not (tmp_path / "started").exists()


def test_no_jupyter_or_the_classic_notebook_is_replaced(tmp_path, private, choose):
    assert choose() == PRIVATE

    stand_in(tmp_path / "env/bin/jupyter-notebook", "echo 6.5.7")
    assert choose() == PRIVATE


@pytest.mark.parametrize("fault", ["unfinished", "cannot run here"])
def test_a_private_lab_that_would_not_work_is_passed_over(tmp_path, private, choose, fault):
    if fault == "unfinished":
        (private / "gpunb-complete").unlink()
    else:
        stand_in(private / "bin/python", "echo 'libssl.so.3: not found' >&2; exit 127")
    assert choose() is None

    stand_in(tmp_path / OWN, "echo 3.6.8")
    assert choose() == OWN
