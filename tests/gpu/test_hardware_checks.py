"""scripts/check-gpu, as far as the simulated driver can take it."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.driver.simulator import card
from tests.server.lab import BIN

CHECK_GPU = Path(__file__).parents[2] / "scripts/check-gpu"


@pytest.fixture
def check(gpus):
    """Its exit status, and each check's result."""

    def run(*names, path="/usr/bin:/bin"):
        environ = gpus.environ(CUDA_VISIBLE_DEVICES="1", PATH=f"{BIN}:{path}")
        done = subprocess.run([CHECK_GPU, *names], env=environ, capture_output=True, text=True)
        heading, _, table = done.stdout.partition(
            "\n\n| Check | Result | Measured |\n|---|---|---|\n"
        )
        assert "Simulated GPU, driver 580" in heading, done.stderr
        print(done.stderr)
        return done.returncode, [row.split(" | ")[1] for row in table.splitlines()]

    gpus.set(card(), card(clock=1410, clock_max=1410))
    return run


def test_the_readings_pass_but_a_check_that_compared_nothing_fails_the_run(check, tmp_path):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))  # and no nvidia-smi

    status, results = check("readings", path=tmp_path)

    assert (status, set(results)) == (1, {"Passed", "Not run: needs nvidia-smi"})


@pytest.mark.thorough
def test_without_a_cuda_torch_no_timing_check_passes(check):
    status, results = check("timing", "frameworks", "variables")

    assert (status, set(results)) == (1, {"Not run: needs a build of torch that can use the GPU"})


@pytest.mark.thorough
def test_a_whole_session_passes(check):
    assert check("session") == (0, ["Passed", "Passed"])
