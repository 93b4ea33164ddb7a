"""gpunb as a stranger gets it: outside the checkout, and with no Node."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jupyterlab_gpu import __version__
from tests.driver.simulator import card
from tests.server.lab import Session
from tests.sidebar.tab import Tab

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The wheel, built from the source archive so that a file missing there fails the tests."""
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--python", sys.executable, "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture
def without_node(tmp_path):
    """A PATH with all of the system's other programs."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if not re.match("node|npm|npx|yarn|corepack|python|pip", program.name):
            (folder / program.name).symlink_to(program)
    return str(folder)


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.thorough(after=1)
@pytest.mark.parametrize("version", ["3.10", "3.13"])
@pytest.mark.parametrize("installer", ["pipx", "pip"])
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_installs_and_runs_with_its_sidebar_and_magics(
    request, source, installer, version, without_node, gpus, start_lab, browser, tmp_path
):
    package = request.getfixturevalue("wheel") if source == "wheel" else f"git+file://{ROOT}"
    python, commands = tmp_path / "python/bin/python", tmp_path / "installed/bin"
    run(sys.executable, "-m", "tests.conda_forge", python.parents[1], f"python={version}", cwd=ROOT)
    places = {"PIPX_HOME": str(tmp_path / "pipx"), "PIPX_BIN_DIR": str(commands)}
    environ = {**os.environ, **places, "PATH": without_node}
    if installer == "pip":
        run(python, "-m", "venv", commands.parent)
        run(commands / "pip", "install", package, cwd=tmp_path, env=environ)
    else:
        pipx = (sys.executable, "-m", "pipx", "install", "--python", python, "--backend", "pip")
        run(*pipx, package, cwd=tmp_path, env=environ)
    gpus.set(card(name="First"), card(name="Second"))

    class Installed(Session):
        program = commands / "gpunb"

    lab = start_lab(Installed, PATH=without_node)

    assert run(Installed.program, "--version") == f"gpunb {__version__}\n"
    assert lab.evaluate("sys.version").startswith(f"{version}.")
    assert "Second" in lab.run("%gpuinfo --json")
    assert "Wall time" in lab.run("%gputime -t 0.1 pass", displays=True)
    expect(Tab(browser, lab).show().cards).to_contain_text(["First", "Second"])


def test_the_wheel_holds_the_licence_and_nothing_of_the_tests(wheel):
    names = zipfile.ZipFile(wheel).namelist()

    assert f"gpunb-{__version__}.dist-info/licenses/LICENSE" in names
    assert {name.partition("/")[0] for name in names} == {
        "jupyterlab_gpu",
        f"gpunb-{__version__}.data",
        f"gpunb-{__version__}.dist-info",
    }
