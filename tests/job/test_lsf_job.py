"""An LSF job from inside, on what volclava printed and on what IBM's manuals describe."""

import calendar
import re

import pytest

from jupyterlab_gpu.job import current, gpu_grant, lsf
from jupyterlab_gpu.job.current import GpuGrant, Limits
from jupyterlab_gpu.job.lsf import LsfJob
from tests.client.recordings import RECORDED, recorded
from tests.client.stand_ins import stand_in

IBMS = recorded("described-bjobs-uf.txt")
SHARED = "num=1:mode=shared:mps=no:j_exclusive=no"
WITH_A_CARD = {"LSB_JOBID": "701", "CUDA_VISIBLE_DEVICES": "0"}


@pytest.fixture
def answers(tmp_path, monkeypatch):
    """Has bjobs print that text, and `ran` when it is asked for the run time."""
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    stand_in(tmp_path / "bhist", f"cat '{RECORDED}/bhist-l.txt' | grep -A9 \"^Job <$2>\"")

    def answer(text, ran="not a valid field name"):
        (tmp_path / "text").write_text(text)
        script = f"if [ $1 = -o ]; then echo '{ran}'; else cat '{tmp_path}/text'; fi"
        stand_in(tmp_path / "bjobs", script)

    return answer


def test_limits_count_from_the_start_that_lsf_gives(answers, monkeypatch):
    started = calendar.timegm((2026, 12, 31, 9, 5, 54))
    monkeypatch.setattr(lsf.time, "time", lambda: started + 600)
    answers(recorded("bjobs-uf.txt"))
    job = LsfJob({"LSB_JOBID": "16", "LSB_MCPU_HOSTS": "besso 2 "})

    assert job.limits() == Limits(7200, started + 7200, 2, 500 * 2**20, answered=True)


@pytest.mark.parametrize(("ran", "suspended"), [(2940, 0), (1000, 2000)])
def test_limits_are_told_from_their_neighbours_and_a_suspension_moves_the_end(
    answers, monkeypatch, ran, suspended
):
    started = calendar.timegm((2026, 3, 3, 10, 0, 5))
    monkeypatch.setattr(lsf.time, "time", lambda: started + 3000)
    answers(IBMS, f"RUN_TIME\n{ran} second(s)")
    job = LsfJob({"LSB_JOBID": "701", "LSB_MCPU_HOSTS": "gpu01 4 gpu02 2"})

    assert job.limits() == Limits(5400, started + 5400 + suspended, 4, 15 * 2**29, answered=True)
    assert job.node_count == 2


@pytest.mark.parametrize(
    ("effective", "shared"),
    [
        (SHARED, True),
        ("num=1:mode=shared:mps=no:j_exclusive=yes", False),
        ("num=2/host:mode=exclusive_process:mps=no:j_exclusive=yes", False),
        ("num=1:mode=exclusive_process:mps=yes,share:j_exclusive=no", True),
    ],
)
def test_a_card_is_the_jobs_alone_only_if_lsf_says_so(answers, effective, shared):
    answers(IBMS.replace(SHARED, effective))

    assert gpu_grant(WITH_A_CARD) == GpuGrant(some=True, shared=shared)


@pytest.mark.parametrize("text", ["LSF is down", IBMS.replace("GPU REQUIREMENT", "OTHER")])
def test_a_card_that_lsf_does_not_vouch_for_may_be_anothers(answers, text):
    answers(text)

    assert gpu_grant(WITH_A_CARD) == GpuGrant(shared=True)
    assert gpu_grant({"LSB_JOBID": "701"}) == GpuGrant(unnamed_by="LSF")


def test_children_need_not_ask_again_but_another_job_must(answers):
    answers(IBMS.replace("j_exclusive=no", "j_exclusive=yes"))
    childs = {**WITH_A_CARD, **LsfJob(WITH_A_CARD).variables_for_children()}
    current._said_of_cards.clear()
    answers("LSF is down")

    assert not gpu_grant(childs).shared
    assert gpu_grant({**childs, "LSB_JOBID": "702"}).shared


def test_a_signal_is_the_end_only_after_bkill(answers):
    assert LsfJob({"LSB_JOBID": "24"}).is_being_ended()
    assert not LsfJob({"LSB_JOBID": "25"}).is_being_ended()


def test_of_an_array_it_cancels_only_its_own_element():
    assert LsfJob({"LSB_JOBID": "7", "LSB_JOBINDEX": "3"}).cancel_command() == ["bkill", "7[3]"]
    assert LsfJob({"LSB_JOBID": "7", "LSB_JOBINDEX": "0"}).cancel_command() == ["bkill", "7"]


def test_a_bkill_that_is_interrupted_with_its_own_job_has_worked(answers, tmp_path):
    stand_in(tmp_path / "bkill", "exit 130")

    assert LsfJob({"LSB_JOBID": "7"}).cancel() is None


def test_statuses_that_would_requeue_it_are_reserved():
    assert LsfJob({"LSB_JOBID": "7", "LSB_EXIT_REQUEUE": "9 31 ~12"}).reserved_statuses == (9, 31)


def test_its_cgroup_is_not_that_of_a_longer_id():
    pattern = LsfJob({"LSB_JOBID": "7"}).cgroup_pattern()

    assert re.search(pattern, "/lsf/c1/job.7.812.1700000000/tsk.7.1")[0] == "job.7.812.1700000000"
    assert not re.search(pattern, "/lsf/c1/job.71.812.1700000000")
