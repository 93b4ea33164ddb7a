"""Commands, and parsers on what Slurm 22.05 and Grid Engine 8.1.9 printed on the test cluster."""

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from tests.client.recordings import recorded

SLURM, GRID_ENGINE = SCHEDULERS["slurm"], SCHEDULERS["gridengine"]
NAMES = [f"gpunb-{name}" for name in ("runs", "waits", "held", "long", "cancelled", "broken")]


def jobs(scheduler, text):
    listed = scheduler.list_jobs("alice", NAMES, (), lambda command: Answer(0, f"42\n<b>{text}bye"))
    return {job.name.removeprefix("gpunb-"): job for job in listed}


def test_slurms_jobs_are_read_amid_a_wrappers_chatter():
    found = jobs(SLURM, recorded("squeue.txt"))

    assert found["runs"] == Job("1", "gpunb-runs", State.RUNNING, "besso")
    assert (found["waits"].state, found["waits"].expected_start) == (State.QUEUED, 1798210149)
    assert "scontrol release" in found["held"].waiting_for
    assert [name for name, job in found.items() if job.can_never_start] == ["long"]
    assert (found["cancelled"].state, found["cancelled"].ending) == (State.ENDED, "cancelled")


def test_grid_engines_jobs_are_read_amid_a_wrappers_chatter():
    found = jobs(GRID_ENGINE, recorded("qstat.xml").replace("other", "\x01\udcff"))

    assert found.keys() == {"runs", "waits", "held", "broken"}
    assert found["runs"] == Job("1", "gpunb-runs", State.RUNNING, "kaiju1")
    assert found["waits"].state is State.QUEUED
    assert "qrls" in found["held"].waiting_for
    assert [name for name, job in found.items() if job.can_never_start] == ["broken"]


@pytest.mark.parametrize(
    ("resources", "gres"),
    [
        (Resources(), ["--gres=gpu:1"]),
        (Resources(gpus=Gpus(None, 0)), []),
        (Resources(gpus=Gpus("1g.10gb", 1)), ["--gres=gpu:1g.10gb:1"]),
        (Resources(gres="tmp:5G"), ["--gres=gpu:1,tmp:5G"]),
        (Resources(gres="shard:2"), ["--gres=shard:2"]),
        (Resources(scheduler_args=("--gpus-per-node=2",)), []),
    ],
)
def test_slurm_asks_for_one_gpu_unless_told(resources, gres):
    command = SLURM.submit_command(SLURM.with_defaults(resources, None), "sbatch", "gpunb-a")

    assert [word for word in command if word.startswith("--gres")] == gres


def test_slurms_two_spellings_of_a_gpu_are_one_request():
    assert SLURM.with_defaults(Resources(gres="gpu:A100:2"), None) == Resources(
        gpus=Gpus("A100", 2)
    )


def test_a_job_on_another_slurm_cluster_is_cancelled_there():
    command = SLURM.cancel_command(Job("7", "gpunb-a", State.QUEUED), ("-M", "other"))

    assert command[-3:] == ("scancel", "--clusters=other", "7")


def test_grid_engine_uses_the_sites_gpu_counter_and_never_guesses():
    def ask(*rows):
        return lambda command: Answer(0, "\n".join(["slots s INT <= YES YES 1 1000", *rows]))

    two = Resources(gpus=Gpus(None, 2))

    assert GRID_ENGINE.with_defaults(two, ask("gpu gpu INT <= YES YES 0 0")).gres == "gpu=2"
    with pytest.raises(Failure, match="cannot tell how"):
        GRID_ENGINE.with_defaults(two, ask("matlab ml INT <= YES YES 0 0"))
