"""Signals other than SIGTERM by which a scheduler ends or suspends a job, as LSF's do."""

import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.job.lsf import LsfJob
from jupyterlab_gpu.node import main
from jupyterlab_gpu.node.batch import Batch
from jupyterlab_gpu.node.environment import Environment
from jupyterlab_gpu.node.exceptions import SessionOver
from jupyterlab_gpu.node.signals import Signals
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import BATCH, Ended
from jupyterlab_gpu.record.folder import Folder
from tests.waiting import wait_for


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """Starts batch work with that trap for SIGINT, and has the signal come."""
    started = []

    def start(trap, was_killed):
        monkeypatch.setattr(LsfJob, "is_being_ended", lambda _: was_killed)
        script = f"trap '{trap}' INT; : >'{tmp_path}/up'; while :; do sleep 0.05; done"
        (tmp_path / files.RUN_SCRIPT).write_text(script)
        (tmp_path / files.TOKEN).touch()
        signals = Signals.__new__(Signals)  # without taking pytest's own
        signals.caught = {signal.SIGINT}
        folder, job = Folder(str(tmp_path)), LsfJob({"LSB_JOBID": "7"})
        started.append(Batch(folder, str(tmp_path / "run"), Environment([], "bash"), signals, job))
        wait_for((tmp_path / "up").exists, "the work to start")
        return started[0], signals

    yield start
    started[0].stop()


@pytest.mark.parametrize(("was_killed", "reason"), [(True, "signal"), (False, "exited")])
def test_work_that_exits_well_on_sigint_has_finished_only_if_that_was_a_warning(
    interrupted, was_killed, reason
):
    batch, _ = interrupted("exit 0", was_killed)

    with pytest.raises(SessionOver) as over:
        wait_for(batch.raise_if_over, "the work to end")
    assert over.value.reason == reason


def test_work_that_outlasts_the_first_signal_loses_its_secrets_at_the_second(interrupted, tmp_path):
    batch, signals = interrupted(":", was_killed=True)
    batch.raise_if_over()
    assert (tmp_path / files.TOKEN).exists()

    signals.caught = {signal.SIGTERM}
    batch.raise_if_over()

    assert not (tmp_path / files.TOKEN).exists()


@pytest.mark.parametrize(
    ("scheduler", "kind", "ended", "status"),
    [
        ("lsf", None, Ended("signal"), 143),
        ("lsf", None, Ended("stopped"), 0),
        ("slurm", None, Ended("signal"), 0),
        ("lsf", BATCH, Ended("exited", 9), 1),
        ("lsf", BATCH, Ended("exited", 8), 8),
    ],
)
def test_the_jobs_status_neither_hides_a_kill_nor_asks_for_a_requeue(
    monkeypatch, scheduler, kind, ended, status
):
    monkeypatch.setenv("LSB_JOBID", "7")
    monkeypatch.setenv("LSB_EXIT_REQUEUE", "9")
    description = SimpleNamespace(scheduler=scheduler, asked=SimpleNamespace(kind=kind))

    assert main._exit_status(SimpleNamespace(description=description), ended) == status


def test_sigtstp_stops_a_supervisor_that_allows_suspension():
    code = (
        "import os; from jupyterlab_gpu.node.signals import Signals, signal;"
        "Signals().allow_suspension(); os.kill(os.getpid(), signal.SIGTSTP)"
    )
    with subprocess.Popen([sys.executable, "-c", code], preexec_fn=os.setpgrp) as process:
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        process.kill()

    assert os.WIFSTOPPED(status)
