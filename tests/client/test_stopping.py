"""`stop` says no more than the scheduler has confirmed."""

import subprocess

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sessions.find import all_sessions
from jupyterlab_gpu.client.sessions.stop import SHUTDOWN_SECONDS, stop_for_user
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ended, to_json


@pytest.fixture
def running(slurm):
    session = slurm.submit()
    slurm.start_job(session)
    return session


def stop(slurm, session, **options):
    return stop_for_user(slurm.new_owner()[0].login_node(), session.id, **options)


def test_a_job_that_stays_completing_is_said_to_hold_its_node(slurm, running):
    slurm.list_job(running, "COMPLETING")

    said = stop(slurm, running)

    assert "besso has not let go of job 17 yet" in said
    assert "has ended" not in said


def test_a_job_that_completes_in_time_has_ended(slurm, clock, running):
    slurm.list_job(running, "COMPLETING")
    clock.at(30, slurm.list_job, running, "CANCELLED")

    assert stop(slurm, running) == f"Stopped {running.id}. Its job has ended."


def test_a_silent_scheduler_has_confirmed_nothing(slurm, running):
    slurm.write(running, files.ENDED, to_json(Ended("stopped")))
    slurm.go_down()

    assert "Slurm is not answering" in stop(slurm, running)


def test_a_suspended_job_is_not_given_time_to_shut_down(slurm, clock, running):
    stop(slurm, running, is_suspended=True)

    assert (slurm.jobs, clock.now < SHUTDOWN_SECONDS) == ({"17": "CANCELLED"}, True)


@pytest.fixture
def stopped_while_down(slurm):
    session = slurm.submit()
    slurm.go_down()
    with pytest.raises(Failure, match="has not confirmed"):
        stop(slurm, session)
    slurm.come_up()
    return session


def test_a_job_that_could_not_be_cancelled_is_by_the_next_command(slurm, stopped_while_down):
    all_sessions(slurm.new_owner()[0].login_node())

    assert slurm.jobs == {"17": "CANCELLED"}


def test_if_it_starts_first_it_removes_its_secrets(slurm, stopped_while_down):
    folder = slurm.folder(stopped_while_down)
    assert all((folder / name).exists() for name in files.SECRETS)

    subprocess.run(["bash", files.JOB_SCRIPT], cwd=folder, check=True)

    assert not any((folder / name).exists() for name in (*files.SECRETS, files.STARTED))
