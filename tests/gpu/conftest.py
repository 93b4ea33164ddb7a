import contextlib
import json
import subprocess

import pytest

from jupyterlab_gpu.gpu import child


@pytest.fixture
def report(gpus):
    """What the real sampler, with real pynvml and ctypes, makes of the simulated machine."""

    def sample(visible=None, **variables):
        done = subprocess.run(
            child.command("jupyterlab_gpu.gpu.sampler"),
            env=gpus.environ(CUDA_VISIBLE_DEVICES=visible, **variables),
            input=b"\n",
            capture_output=True,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    return sample


@pytest.fixture
def start(gpus):
    """Runs statements in a process of ours, which then waits until the test ends. Gives its pid."""
    with contextlib.ExitStack() as running:
        yield lambda statements: running.enter_context(gpus.running(statements)).pid
