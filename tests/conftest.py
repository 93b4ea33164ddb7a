import collections
import contextlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

from jupyterlab_gpu.job import current
from tests.cluster.rig import SOFTWARE, Rig
from tests.driver.simulator import Simulator
from tests.server.lab import Lab
from tests.sidebar.tab import chromium

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")

# The one reason to skip that CI accepts, since nothing that it installs can change it.
NO_CGROUPS = "needs cgroup v1 controllers that root can write to"

OFFLINE = """
import sys
def refuse(event, details):
    elsewhere = event == "socket.connect" and details[1][0] != "127.0.0.1"
    if elsewhere or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise OSError("this test has no network")
    if event == "subprocess.Popen" and "gpunb-background" in details[1]:
        raise OSError("it would make this command's logins, beyond the reach of this hook")
sys.addaudithook(refuse)
from jupyterlab_gpu.client.cli.main import main
sys.exit(main())
"""


def pytest_addoption(parser):
    parser.addoption("--cluster", action="store_true", help="also run the test cluster (as root)")
    parser.addoption("--keep-cluster", action="store_true", help="use one that is up, and leave it")
    parser.addoption("--thorough", action="store_true", help="also what CI has no time for")
    parser.addoption("--variant", action="append", default=[], help="of the cluster, for all tests")
    parser.addoption("--fault-rounds", type=int, default=4, help="of tests/flows/test_faults.py")
    parser.addoption("--edit-rounds", type=int, default=1, help="of tests/flows/test_edits.py")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("each_slurm") and metafunc.config.option.thorough:
        newer = pytest.param("24.11", marks=pytest.mark.variant("slurm-24.11"))
        metafunc.parametrize("slurm", ["installed", newer])
    if "fault_seed" in metafunc.fixturenames:
        metafunc.parametrize("fault_seed", range(metafunc.config.getoption("--fault-rounds")))
    if "edit_seed" in metafunc.fixturenames:
        metafunc.parametrize("edit_seed", range(metafunc.config.getoption("--edit-rounds")))


def pytest_sessionstart(session):
    options = session.config.option
    if options.cluster and not options.collectonly and "PYTEST_XDIST_WORKER" not in os.environ:
        Rig.control("install")


def beyond_ci(items):
    """The tests that only --thorough runs."""
    cases = collections.Counter()
    for item in items:
        cases[item.function] += 1
        mark = item.get_closest_marker("thorough")
        if mark and cases[item.function] > mark.kwargs.get("after", 0):
            yield item


def repeats_without_slurm(item):
    """Whether each_slurm has doubled a case that is for Grid Engine's site or the plain server."""
    given = item.callspec.params if hasattr(item, "callspec") else {}
    return given.get("slurm") == "24.11" and re.search("'(zrek|solo)'", repr(given))


def variants_of(item):
    marked = {name for mark in item.iter_markers("variant") for name in mark.args}
    return sorted(marked.union(item.config.getoption("--variant")))


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if not repeats_without_slurm(item)]
    if not config.getoption("--thorough"):
        left_out = list(beyond_ci(items))
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in left_out]
    # The longest first, or one worker would end with them while the others stand idle.
    # Each variant's tests are together, since a change of variant restarts the cluster.
    items.sort(
        key=lambda item: (
            variants_of(item),
            not item.get_closest_marker("long"),
            "rig" not in item.fixturenames,
        )
    )
    for item in items:
        if "running_cluster" in item.fixturenames:
            item.add_marker(pytest.mark.cluster)
            if not config.getoption("--cluster"):
                item.add_marker(pytest.mark.skip("needs the test cluster: see scripts/test"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and NO_CGROUPS not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI may skip nothing: {report.longrepr}"
    if report.failed and (rig := getattr(item, "funcargs", {}).get("rig")):
        with contextlib.suppress(AssertionError):  # after the last test, the cluster is down
            report.sections.append(("the cluster", rig.describe()))
    return report


@pytest.fixture(autouse=True)
def schedulers_not_yet_asked(monkeypatch):
    """Clears what the scheduler said of a job's cards. It is cached by id, and tests reuse ids."""
    monkeypatch.setattr(current, "_said_of_cards", {})


@pytest.fixture(scope="session")
def running_cluster(request):
    if request.config.getoption("--keep-cluster"):
        Rig.control("reset")
        yield
        return
    Rig.control("down")
    try:
        yield
    finally:
        Rig.control("down")


@pytest.fixture
def slurm():
    """The parameter that the marker each_slurm varies. For the version, use rig.slurm_version."""


@pytest.fixture
def rig(request, running_cluster, slurm):
    """The cluster with new home folders. Every test fails if it leaves anything behind."""
    Rig.boot(variants_of(request.node))
    rig = Rig()
    try:
        yield rig
        rig.interrupt_clients()
        rig.undo.close()
        rig.assert_nothing_left()
    finally:
        rig.reset()


@pytest.fixture
def cgroups(rig):
    """For a test that needs Slurm to enforce a job's memory and devices."""
    if not rig.has_cgroups:
        pytest.skip(NO_CGROUPS)


@pytest.fixture(scope="session")
def lightning(running_cluster):
    """A venv with torch, Lightning and accelerate, installed when a test first asks for it."""
    Rig.control("software", "lightning")
    return SOFTWARE / "lightning"


@pytest.fixture(scope="session")
def server_proxy(running_cluster):
    """A venv with JupyterLab and jupyter-server-proxy, installed in the same way."""
    Rig.control("software", "server_proxy")
    return SOFTWARE / "server_proxy"


@pytest.fixture(scope="session")
def tensorboard(running_cluster):
    """A venv with JupyterLab and TensorBoard, installed in the same way."""
    Rig.control("software", "tensorboard")
    return SOFTWARE / "tensorboard"


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


@pytest.fixture(scope="session")
def driver_libraries(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the simulated driver needs Linux")
    program("cc")
    return Simulator.build(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def gpus(driver_libraries, tmp_path):
    return Simulator(driver_libraries, tmp_path)


@pytest.fixture
def start_lab(gpus, tmp_path):
    """Starts the JupyterLab that gpunb is installed beside, on the simulated GPUs."""
    with contextlib.ExitStack() as started:

        def start(how=Lab, **variables):
            return started.enter_context(how(tmp_path, gpus.environ(**variables)))

        yield start


@pytest.fixture
def browser(request):
    """Real Chromium: on the test cluster's laptop, for a test that has the cluster."""
    with contextlib.ExitStack() as stack:
        if "rig" in request.fixturenames:
            stack.enter_context(request.getfixturevalue("rig").network("laptop"))
        yield stack.enter_context(
            chromium(shutil.which("chromium-headless-shell") or program("chromium"))
        )


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The path of a config file that does not exist yet."""
    path = tmp_path / "config.toml"
    monkeypatch.setenv("GPUNB_CONFIG", str(path))
    return path


@pytest.fixture
def offline(tmp_path, config):
    """Runs gpunb on this machine with no ssh and no network, so no preset's host can be reached."""

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", OFFLINE, *arguments],
            env={"PATH": str(tmp_path), "HOME": str(tmp_path), "GPUNB_CONFIG": str(config)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )

    return run
