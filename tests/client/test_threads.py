"""No error on another thread is lost: a bug is a warning, and anything else is there with -v."""

import logging
import subprocess
import sys

import pytest

from jupyterlab_gpu.client.threads import in_background, warm_up
from tests.waiting import PATIENCE, wait_for

# The real `gpunb connect --dry-run`, with two threads that fail in place of its work.
PROGRAM = """
import sys, threading
from jupyterlab_gpu.client.threads import in_background
from jupyterlab_gpu.client.cli import dry_run, main

def fail(error):
    raise error

def show(*_):
    for error in (KeyError("a bug"), ConnectionResetError("a reset")):
        outcome = in_background(fail, error, expect=(OSError,))
        print("the future has", repr(outcome.exception()))
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()

dry_run.show = show
sys.exit(main.main())
"""


@pytest.mark.parametrize("verbose", [False, True], ids=["quiet", "-v"])
def test_a_bug_is_a_warning_and_an_expected_error_shows_only_with_v(home, config, verbose):
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, "connect", "local", "--dry-run", *["-v"] * verbose],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "the future has KeyError('a bug')",
        "the future has ConnectionResetError('a reset')",
    ]
    assert done.stderr.count("Warning: gpunb met an error that it does not expect.") == 1
    assert "    KeyError: 'a bug'" in done.stderr
    assert done.stderr.count("Traceback") == verbose
    assert ("fail ended with ConnectionResetError('a reset')" in done.stderr) == verbose


def test_the_future_has_the_result():
    assert in_background(divmod, 7, 2).result(PATIENCE) == (3, 1)


def test_a_warm_up_logs_an_error_and_goes_on(caplog):
    caplog.set_level(logging.DEBUG)
    calls = []

    warm_up(lambda: 1 / 0, lambda: calls.append("next"))

    wait_for(lambda: calls, "the next call")
    assert "ZeroDivisionError" in caplog.text
