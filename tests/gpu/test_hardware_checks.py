import subprocess
import sys
from pathlib import Path

from tests.driver.simulator import card


def test_the_checks_for_real_hardware_pass_on_the_simulated_driver(gpus):
    gpus.set(card(), card())
    # An empty PATH hides any real nvidia-smi, which would not know these cards.
    environ = gpus.environ(CUDA_VISIBLE_DEVICES="1", PATH="")
    command = [sys.executable, "-m", "unittest", "tests.hardware.check_readings"]

    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environ, capture_output=True, text=True
    )

    assert "\nOK (skipped=1)\n" in done.stderr, done.stderr
