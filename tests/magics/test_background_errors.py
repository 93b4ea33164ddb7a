"""An unexpected error in a magic's thread or child process reaches the kernel's log."""

import pytest

from tests.driver.simulator import card
from tests.waiting import wait_for

FAILS_IN_A_THREAD = """
import threading
from jupyterlab_gpu.magics.kernel import KernelGpus
real, failed = KernelGpus.job_report, threading.Event()
def job_report(*arguments):
    if threading.current_thread() is threading.main_thread():
        return real(*arguments)
    failed.set()
    raise RuntimeError("a " + "bug")
KernelGpus.job_report = job_report
"""
FAILS_AFTER_CTRL_C = """
import signal, threading
from jupyterlab_gpu.magics import host_queues
interrupted = threading.Event()
def wait():
    time.sleep(0.2)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    interrupted.wait()
    raise RuntimeError("a " + "bug")
host_queues.in_use = lambda: {"TensorFlow": wait}
"""


@pytest.fixture
def wait_for_log(gpus, capfd):
    """The log is the standard error of a kernel that the test goes on to start."""
    gpus.set(card())
    parts = []

    def log():
        parts.append(capfd.readouterr().err)
        return "".join(parts)

    return lambda *texts: wait_for(lambda: all(text in log() for text in texts), log)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%gpuinfo --watch", "has stopped updating"),
        ("%%gpuinfo\nfailed.wait()", "memory could not be sampled"),
    ],
    ids=["watch", "memory"],
)
def test_a_sampling_threads_error_is_logged(start_kernel, wait_for_log, cell, message):
    kernel = start_kernel()
    kernel.run(FAILS_IN_A_THREAD)

    kernel.run(cell)

    wait_for_log(message, "RuntimeError: a bug")


def test_a_wait_that_fails_after_ctrl_c_is_logged(start_kernel, wait_for_log):
    kernel = start_kernel()
    kernel.run(FAILS_AFTER_CTRL_C)

    assert "KeyboardInterrupt" in kernel.attempt("%gputime pass").error
    kernel.run("interrupted.set()")

    wait_for_log("after it was interrupted", "RuntimeError: a bug")


def test_a_child_that_crashes_has_its_last_words_logged(start_kernel, wait_for_log, tmp_path):
    (tmp_path / "wheel").mkdir()
    (tmp_path / "wheel/torch.py").write_text("raise SystemExit('its last words')")
    kernel = start_kernel(PYTHONPATH=str(tmp_path / "wheel"))

    said = kernel.run("%gpuinfo --why").text

    assert said.startswith("A trial of torch failed: it crashed.\nFix: Jupyter's log may say why.")
    wait_for_log("torch_probe ended with status 1", "its last words")
