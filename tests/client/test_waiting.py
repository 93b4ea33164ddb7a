"""From a job's submission until it is ready. docs/sessions.md has the promises."""

import time
from itertools import groupby, pairwise

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.events import Queued, Starting, Submitted
from jupyterlab_gpu.client.sessions.session import Session
from jupyterlab_gpu.client.sessions.wait import StartWatcher
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import Ended, Problem, to_json
from tests.client.fakes import RecordingView
from tests.client.stand_in_cluster import REQUEST

FOR_A_GPU = "waiting for GPUs or cores to come free (Resources)"
FOR_SLURM = "waiting for Slurm to take the job"
LOADING = "loading the environment"


class Watch:
    """Submits a job, and watches it from the moment when sbatch has exited or is being held."""

    def __init__(self, slurm, is_new=True):
        owner, _ = slurm.new_owner()
        self.session = owner.start(REQUEST, new=True)
        self.view = RecordingView()
        self._node = owner.login_node()
        self._watcher = StartWatcher(self._node, self.view, is_new)

    def until_ready(self):
        return self._watcher.until_ready(Session(self._node.read(self.session.id)))

    def until_accepted(self):
        return self._watcher.until_accepted(Session(self._node.read(self.session.id)))

    def steps(self):
        """What was reported. As in the display, a step that goes on counts once."""
        return [step for step, _ in groupby(map(_step, self.view.events))]


def _step(event):
    match event:
        case Queued(reason=step) | Starting(step=step):
            return step
        case Submitted(job_id=job_id):
            return f"submitted {job_id}"


def run_at(seconds, slurm, session):
    slurm.clock.at(seconds, slurm.start_job, session)
    slurm.clock.at(seconds + 1, slurm.make_ready, session)


def test_each_step_is_reported_in_order_and_the_submission_once(slurm, clock):
    watch = Watch(slurm)
    clock.at(2, slurm.list_job, watch.session, "PENDING", "Priority")
    clock.at(6, slurm.start_job, watch.session)
    clock.at(7, slurm.write, watch.session, files.ACTIVATED)
    clock.at(8, slurm.make_ready, watch.session)

    ready = watch.until_ready()

    ahead = "other jobs are ahead of it (Priority)"
    assert watch.steps() == ["submitted 17", FOR_A_GPU, ahead, LOADING, "waiting for Jupyter"]
    assert watch.view.of(Submitted) == [Submitted(watch.session.id, "17")]
    assert {event.node for event in watch.view.of(Starting)} == {"besso"}
    assert (ready.record.ready.gateway_port, clock.now) == (7778, 8)


def test_an_earlier_commands_job_is_not_announced_as_submitted(slurm):
    watch = Watch(slurm, is_new=False)
    run_at(2, slurm, watch.session)

    watch.until_ready()

    assert watch.steps() == [FOR_A_GPU, LOADING]


def test_a_session_that_is_ready_already_costs_no_query_and_no_report(slurm):
    watch = Watch(slurm, is_new=False)
    slurm.start_job(watch.session)
    slurm.make_ready(watch.session)

    watch.until_ready()

    assert (watch.view.events, slurm.query_times) == ([], [])


def test_the_schedulers_estimate_is_shown_until_it_has_passed(slurm, clock):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", "Resources", start=int(time.time()) + 36000)
    clock.at(1, slurm.list_job, watch.session, "PENDING", "Resources", 1)
    run_at(2, slurm, watch.session)

    watch.until_ready()

    starts_in = [event.starts_in for event in watch.view.of(Queued)]
    assert starts_in == [pytest.approx(36000, abs=600), None]


@pytest.mark.parametrize("is_listed", [False, True], ids=["unlisted", "listed as failed"])
def test_a_rejection_has_the_schedulers_words_and_what_it_offers(slurm, is_listed):
    slurm.reject_jobs("sbatch: error: invalid partition specified: gpus\n")
    watch = Watch(slurm)
    if is_listed:
        slurm.list_job(watch.session, "FAILED")

    with pytest.raises(Failure, match="Slurm did not accept the job") as failure:
        watch.until_ready()
    assert failure.value.evidence.startswith("sbatch: error: invalid partition specified: gpus")
    assert "--partition gpu: --gpus up to A100:4" in failure.value.evidence
    assert watch.view.events == []


def test_a_job_that_is_listed_as_failed_waits_for_the_submit_commands_words(slurm, clock):
    slurm.hold_sbatch()
    slurm.reject_jobs("sbatch: error: no such account\n")
    watch = Watch(slurm)
    slurm.list_job(watch.session, "FAILED")
    clock.at(4, slurm.release_sbatch)

    with pytest.raises(Failure, match="Slurm did not accept the job"):
        watch.until_ready()
    assert watch.steps() == [FOR_SLURM]


@pytest.mark.parametrize("until", [Watch.until_ready, Watch.until_accepted])
def test_a_job_that_can_never_start_fails_with_the_reason(slurm, until):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", "PartitionTimeLimit")

    with pytest.raises(Failure, match=r"Job 17 can never start: .*PartitionTimeLimit") as failure:
        until(watch)
    assert "--time 2:00:00" in failure.value.evidence


def test_a_silent_scheduler_is_not_an_end(slurm, clock):
    watch = Watch(slurm)
    clock.at(1, slurm.go_down)
    clock.at(8, slurm.come_up)
    run_at(15, slurm, watch.session)

    watch.until_ready()

    silent = "Slurm is not answering just now"
    assert watch.steps() == ["submitted 17", FOR_A_GPU, silent, FOR_A_GPU, LOADING]


def test_a_job_that_is_cancelled_in_the_queue_ends_the_wait(slurm, clock):
    watch = Watch(slurm)
    clock.at(1, slurm.list_job, watch.session, "CANCELLED")

    with pytest.raises(Failure, match="cancelled outside gpunb"):
        watch.until_ready()


def test_a_problem_on_the_node_is_reported_with_the_end_of_the_log(slurm, clock):
    watch = Watch(slurm)
    slurm.start_job(watch.session)
    problem = Problem("Jupyter was not found.", "Run 'gpunb install SITE' once.")
    clock.at(1, slurm.write, watch.session, files.LOG, "which: no jupyter-lab\n")
    clock.at(1, slurm.write, watch.session, files.PROBLEM, problem.text())
    clock.at(1, slurm.list_job, watch.session, "FAILED")

    with pytest.raises(Failure, match="Jupyter was not found") as failure:
        watch.until_ready()
    assert failure.value.evidence.endswith("which: no jupyter-lab")
    assert "gpunb install lab" in failure.value.advice
    assert f"gpunb logs {watch.session.id}" in failure.value.advice


def test_a_first_try_that_may_not_last_is_not_announced(slurm, clock):
    slurm.hold_sbatch()  # the launcher stays for as long as its first try does
    watch = Watch(slurm)
    slurm.write(watch.session, files.FIRST_TRY)
    slurm.list_job(watch.session, "PENDING", "Resources")

    def join_the_queue():
        slurm.forget_job()
        (slurm.folder(watch.session) / files.FIRST_TRY).unlink()
        slurm.release_sbatch()

    clock.at(5, join_the_queue)
    watch.until_accepted()

    assert watch.steps() == [FOR_SLURM, "submitted 17", FOR_A_GPU]
    assert clock.now >= 5


def test_a_first_try_that_lasts_is_announced_after_all(slurm, clock):
    slurm.hold_sbatch()
    watch = Watch(slurm)
    slurm.write(watch.session, files.FIRST_TRY)
    slurm.list_job(watch.session, "PENDING", "JobHeldUser")

    assert watch.until_accepted().job_id == "17"
    assert 10 <= clock.now < 20


@pytest.mark.parametrize("status", [0, 3])
def test_a_batch_job_that_has_finished_already_was_accepted(slurm, status):
    watch = Watch(slurm)
    slurm.start_job(watch.session)
    slurm.write(watch.session, files.ENDED, to_json(Ended("exited", status)))
    slurm.forget_job()

    assert watch.until_accepted().exit_status == status
    assert watch.view.of(Submitted) == [Submitted(watch.session.id, "17")]


def test_the_scheduler_is_asked_less_often_down_to_every_40_seconds(slurm, clock):
    watch = Watch(slurm)
    run_at(250, slurm, watch.session)

    watch.until_ready()

    gaps = [later - earlier for earlier, later in pairwise(slurm.query_times)]
    assert gaps == sorted(gaps)
    assert (gaps[0], gaps[-3:]) == (1.5, [pytest.approx(40)] * 3)
    assert len(gaps) < 20
    assert clock.now == 251  # the start itself shows in the folder, with no query


def test_the_scheduler_is_not_asked_while_a_job_starts_as_quickly_as_usual(slurm, clock):
    watch = Watch(slurm)
    clock.at(1, slurm.start_job, watch.session)
    clock.at(5, slurm.make_ready, watch.session)

    watch.until_ready()

    assert slurm.query_times == [0]


@pytest.mark.parametrize(
    "reason", ["InvalidAccount", "PartitionNodeLimit", "InvalidQOS", "BadConstraints"]
)
def test_a_reason_that_sounds_final_and_passes_does_not_end_the_wait(slurm, clock, reason):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", reason)
    run_at(60, slurm, watch.session)

    assert watch.until_ready().record.ready


def test_a_first_guess_at_the_reason_is_given_a_second_look_before_the_job_is_left(slurm, clock):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", "PartitionConfig")
    clock.at(3, slurm.list_job, watch.session, "PENDING", "PartitionTimeLimit")

    with pytest.raises(Failure, match="can never start"):
        watch.until_accepted()


def test_a_first_guess_is_waited_out_if_the_next_pass_corrects_it(slurm, clock):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", "PartitionConfig")
    clock.at(4, slurm.list_job, watch.session, "PENDING", "PartitionNodeLimit")
    run_at(60, slurm, watch.session)

    assert watch.until_ready().record.ready


def test_a_first_guess_that_stands_through_a_pass_is_final(slurm, clock):
    watch = Watch(slurm)
    slurm.list_job(watch.session, "PENDING", "PartitionConfig")

    with pytest.raises(Failure, match="can never start"):
        watch.until_accepted()
    assert 8 < clock.now < 20


def test_what_the_submit_command_says_beyond_its_usual_line_is_shown_once(slurm):
    watch = Watch(slurm)
    warning = "sbatch: Warning: can't run 1 processes on 2 nodes, setting nnodes to 1"
    slurm.write(watch.session, files.LAUNCHER_LOG, f"{warning}\n\nSubmitted batch job 17\n")
    run_at(5, slurm, watch.session)

    watch.until_ready()

    assert watch.view.notices == warning


def test_a_job_that_failed_on_its_node_was_not_rejected(slurm):
    slurm.reject_jobs("gpunb: cannot write in the session folder: Read-only file system\n")
    watch = Watch(slurm)

    with pytest.raises(Failure, match=r"node cannot write .*: Read-only file system") as failure:
        watch.until_ready()
    assert "state_dir" in failure.value.advice


def test_a_job_that_is_suspended_as_it_starts_is_waited_for(slurm, clock):
    watch = Watch(slurm, is_new=False)
    slurm.start_job(watch.session)
    slurm.list_job(watch.session, "SUSPENDED")
    clock.at(20, slurm.make_ready, watch.session)
    clock.at(60, slurm.list_job, watch.session, "RUNNING")

    watch.until_ready()

    assert watch.view.notices.count("Job 17 is suspended") == 1
    assert clock.now >= 60


def test_a_ready_session_that_is_being_stopped_is_not_said_to_have_been_unready(slurm):
    watch = Watch(slurm, is_new=False)
    slurm.start_job(watch.session)
    slurm.make_ready(watch.session)
    slurm.log_in().request_stop(watch.session.id, "")
    slurm.jobs["17"] = "CANCELLED"

    with pytest.raises(Failure) as raised:
        watch.until_ready()

    assert raised.value.what == "The session was stopped."
