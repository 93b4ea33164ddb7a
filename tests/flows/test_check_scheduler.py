"""scripts/check-scheduler, as an ordinary user runs it on the login node, with Slurm."""

import shutil
import signal
import subprocess
import sys

import pytest

from tests.cluster.client import Client
from tests.cluster.rig import SCRIPT, SOFTWARE, Rig
from tests.cluster.software import CHECKOUT
from tests.waiting import wait_for

AS_ALICE = ("setpriv", "--reuid=2001", "--regid=2001", "--init-groups", "env", "-C", "/home/alice")
PARTS = ("etc", "jupyterlab_gpu", "labextension", "schema", "scripts", "tests")
FILES = ("LICENSE", "README.md", "pyproject.toml")


def copy_checkout(rig):
    copy = rig.home() / "gpunb"
    left_out = shutil.ignore_patterns("__pycache__", "rig.py")  # its text would pass for a key
    for part in PARTS:
        shutil.copytree(CHECKOUT / part, copy / part, ignore=left_out)
    for file in FILES:
        shutil.copy(CHECKOUT / file, copy)
    rig.on("login", "chown -R alice: /home/alice/gpunb")


def check_scheduler(*options):
    index = ("PIP_NO_INDEX=1", f"PIP_FIND_LINKS={SOFTWARE}/checkout_wheels")
    in_login_shell = ("HOME=/home/alice", *index, "bash", "-lc", '"$0" "$@"')
    command = (*AS_ALICE, *in_login_shell, "gpunb/scripts/check-scheduler", *options)
    return Client([SCRIPT, "on", "login", *command])


@pytest.mark.long
@pytest.mark.thorough
@pytest.mark.timeout(1200)
def test_it_installs_itself_passes_and_leaves_only_the_users_own_job(rig):
    Rig.control("software", "checkout_wheels")
    copy_checkout(rig)
    own = rig.on("login", "sbatch --parsable --hold -J gpunb -o /dev/null --wrap true", "alice")
    before = sorted(rig.home().iterdir())

    def assert_nothing_left():
        assert rig.on("login", "squeue -h -o %i") == own
        assert sorted(rig.home().iterdir()) == before
        rig.assert_nothing_left()

    whole = check_scheduler(
        "-p", "grete:shared", "-A", "physics", "--qos=normal", "--fill-with=-G4"
    )
    wait_for(lambda: whole.status is not None, whole, 900)
    assert whole.finish().status == 0, str(whole)
    assert "on Slurm (" in whole.stdout
    assert "| not tried | needs --stop-server |" in whole.stdout
    assert whole.stdout.endswith(" 0 failed, 1 not tried\n")
    assert_nothing_left()

    failing = check_scheduler("-p", "nope", "-k", "test_shell")
    assert failing.finish().status == 1
    assert "| shell | FAILED |" in failing.stdout
    assert_nothing_left()

    interrupted = check_scheduler("-k", "test_the_walltime")
    wait_for(lambda: list(rig.home().glob("gpunb-check-*/cluster/sessions/*/ready.json")), "a job")
    assert rig.kill("tests.real_scheduler", signal.SIGINT)
    assert interrupted.finish().status == 2
    assert "| the walltime | not tried | the run was cut short |" in interrupted.stdout
    assert_nothing_left()


@pytest.mark.thorough
def test_pytest_alone_collects_none_of_the_checks_on_a_real_scheduler():
    command = [sys.executable, "-m", "pytest", "--collect-only", "tests/real_scheduler"]

    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True)

    assert done.returncode == pytest.ExitCode.NO_TESTS_COLLECTED
