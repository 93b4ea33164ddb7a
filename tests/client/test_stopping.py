"""`stop` says no more than the scheduler has confirmed."""

import subprocess

import pytest

from jupyterlab_gpu.client.cli.session_rows import _note
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.sessions.find import all_sessions
from jupyterlab_gpu.client.sessions.stop import SHUTDOWN_SECONDS, stop_for_user, withdraw
from jupyterlab_gpu.client.sessions.stop import stop as stop_job
from jupyterlab_gpu.client.state import known
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ended, to_json


@pytest.fixture
def running(slurm):
    session = slurm.submit()
    slurm.start_job(session)
    return session


def stop(slurm, session, **options):
    return stop_for_user(slurm.log_in(), session.id, **options)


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


def cancellations(slurm):
    return sum(" scancel " in call for _, call in slurm.calls)


def test_a_cancellation_that_was_accepted_is_not_sent_again(slurm, clock, running):
    slurm.keep_listing_cancelled_jobs()
    clock.at(SHUTDOWN_SECONDS + 12, slurm.list_job, running, "CANCELLED")

    assert stop(slurm, running) == f"Stopped {running.id}. Its job has ended."
    assert cancellations(slurm) == 1


def test_a_cancellation_that_was_refused_is_sent_again(slurm, running):
    slurm.refuse_to_cancel("Socket timed out")

    with pytest.raises(Failure, match="has not confirmed"):
        stop(slurm, running)

    assert cancellations(slurm) > 1


@pytest.fixture
def renewed(slurm, running):
    """Job 17 runs, and job 18 is queued to follow it."""
    slurm.make_ready(running)
    slurm.renew(running)
    return running


def test_a_renewal_that_could_not_be_withdrawn_does_not_advise_ending_the_session(slurm, renewed):
    slurm.go_down()

    with pytest.raises(Failure, match=f"not answering.* next job of {renewed.id} ") as failure:
        withdraw(slurm.log_in(), f"{renewed.id}.2")

    assert failure.value.advice.endswith("look again later: gpunb list lab")


def test_a_later_job_that_has_become_the_current_one_is_not_called_the_next(slurm, renewed):
    slurm.write(renewed, files.ENDED, to_json(Ended("time-limit")))
    slurm.go_down()

    with pytest.raises(Failure, match=f"confirmed that {renewed.id} has ended") as failure:
        stop_job(slurm.log_in(), f"{renewed.id}.2", "It can never start.")

    assert failure.value.advice.endswith(f"gpunb stop {renewed.id}")


def test_stopping_a_renewed_session_ends_both_jobs(slurm, renewed):
    assert stop(slurm, renewed) == f"Stopped {renewed.id}. Its job has ended."
    assert slurm.jobs == {"17": "CANCELLED", "18": "CANCELLED"}


NEXT_JOB_IS_LEFT = "The end of job 18, which was to follow, is not confirmed."


def test_a_next_job_that_cannot_be_cancelled_does_not_spare_the_current_one(slurm, renewed):
    slurm.refuse_to_cancel("Socket timed out", job_id="18")

    with pytest.raises(Failure) as failure:
        stop(slurm, renewed)

    assert slurm.jobs == {"17": "CANCELLED", "18": "PENDING"}
    assert failure.value.what == f"Stopped {renewed.id}. Its job has ended. {NEXT_JOB_IS_LEFT}"
    assert failure.value.evidence == "Socket timed out"
    assert not known.with_id(renewed.id).was_stopped  # so `list` still asks its cluster


@pytest.mark.parametrize("job_obeys", [True, False])
def test_in_an_outage_both_jobs_of_a_renewed_session_are_reported(slurm, clock, renewed, job_obeys):
    slurm.go_down()
    if job_obeys:
        clock.at(clock.now + 3, slurm.write, renewed, files.ENDED, to_json(Ended("stopped")))

    with pytest.raises(Failure, match="Slurm is not answering") as failure:
        stop(slurm, renewed)

    assert failure.value.what.startswith(f"Stopped {renewed.id}.") == job_obeys
    assert failure.value.what.endswith(NEXT_JOB_IS_LEFT)
    assert known.with_id(renewed.id).is_live != job_obeys


@pytest.fixture
def stopped_while_down(slurm):
    session = slurm.submit()
    slurm.go_down()
    with pytest.raises(Failure, match="has not confirmed"):
        stop(slurm, session)
    slurm.come_up()
    return session


def test_a_job_that_could_not_be_cancelled_is_by_the_next_command(slurm, stopped_while_down):
    all_sessions(slurm.log_in())

    assert slurm.jobs == {"17": "CANCELLED"}


def test_a_stopped_job_that_starts_all_the_same_removes_its_secrets(slurm, stopped_while_down):
    folder = slurm.folder(stopped_while_down)
    assert all((folder / name).exists() for name in files.SECRETS)

    subprocess.run(["bash", files.JOB_SCRIPT], cwd=folder, check=True)

    assert not any((folder / name).exists() for name in (*files.SECRETS, files.STARTED))


def test_list_has_its_id_during_the_outage_and_says_afterwards_that_it_was_stopped(
    slurm, stopped_while_down
):
    slurm.go_down()
    (unknown,) = all_sessions(slurm.log_in())
    slurm.come_up()
    (queued,) = all_sessions(slurm.log_in())

    assert unknown.job_id == "17"
    assert _note(queued) == "It was stopped, and its job is being cancelled."


def test_a_job_that_is_made_to_run_again_does_nothing_and_is_no_success(slurm, running):
    slurm.write(running, files.ENDED, to_json(Ended("exited", 130)))
    before = (slurm.folder(running) / files.ENDED).read_text()

    assert subprocess.call(["bash", files.JOB_SCRIPT], cwd=slurm.folder(running)) == 1
    assert (slurm.folder(running) / files.ENDED).read_text() == before


def test_a_second_run_does_nothing_also_if_the_first_was_killed_and_it_is_named(slurm, running):
    folder = slurm.folder(running)

    assert subprocess.call(["bash", files.JOB_SCRIPT], cwd=folder) == 1
    slurm.list_job(running, "FAILED")

    assert not any((folder / name).exists() for name in (*files.SECRETS, files.ENDED))
    (ended,) = all_sessions(slurm.log_in())
    assert "runs a job only once" in ended.ending.message
