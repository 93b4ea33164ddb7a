"""A scheduler may accept a job and drop it at once, as PBS does if its dependency has gone."""

import pytest

from jupyterlab_gpu.client.sessions.wait import EndedEarly
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ended, to_json


@pytest.fixture
def running(slurm, tmp_path):
    """A ready session, on a cluster that forgets any job with a dependency."""
    session = slurm.submit()
    slurm.start_job(session)
    slurm.make_ready(session)
    sbatch = tmp_path / "bin" / "sbatch"
    drop = 'case $* in *afterany*) echo "Submitted batch job 99"; exit ;; esac'
    sbatch.write_text(sbatch.read_text().replace("\n", f"\n{drop}\n", 1))
    return session


def test_a_renewal_is_made_again_if_the_current_job_has_just_ended(slurm, running):
    def end():
        slurm.write(running, files.ENDED, to_json(Ended("time-limit")))
        slurm.forget_job()

    slurm.before("create", end)
    renewal = slurm.renew(running)

    assert (renewal.job.record.number, renewal.running) == (3, None)
    assert list(slurm.jobs.values()) == ["PENDING"]


def test_it_fails_once_if_the_current_job_goes_on(slurm, running):
    with pytest.raises(EndedEarly) as failure:
        slurm.renew(running)

    assert "Job 17 goes on" in failure.value.advice
    assert len(list(slurm.state_dir.glob("sessions/*"))) == 2
