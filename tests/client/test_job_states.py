"""What each state, and each reason for waiting, of each scheduler is taken to mean."""

import re
from collections import defaultdict
from xml.etree import ElementTree

import pytest

from jupyterlab_gpu.client.schedulers.gridengine import states as gridengine
from jupyterlab_gpu.client.schedulers.queue import State
from jupyterlab_gpu.client.schedulers.slurm import states as slurm
from jupyterlab_gpu.client.schedulers.slurm.reasons import explain
from tests.client.recordings import recorded

REASONS = recorded("slurm-reasons.txt").splitlines()[1:]


def slurm_job(state="PENDING", why="None", partition="gpu"):
    return slurm.read_job(slurm.Row("17", "name", state, "besso", partition=partition, reason=why))


def grid_engine_job(letters):
    fields = f"<JB_job_number>17</JB_job_number><state>{letters}</state>"
    return gridengine.read_job(ElementTree.fromstring(f"<job_list>{fields}</job_list>"))


def test_each_of_slurms_reasons_has_words_of_its_own():
    by_words = defaultdict(list)
    for reason in REASONS:
        by_words[explain(reason).words].append(reason)

    assert len(REASONS) == 221
    assert [same for same in by_words.values() if len(same) > 1] == []


def test_only_a_limit_on_the_job_itself_or_a_closed_door_cancels_it():
    final = {reason for reason in REASONS if slurm_job(why=reason).can_never_start}

    of_one_job = {reason for reason in REASONS if re.search("PerJob|PerNode|^QOSMin", reason)}
    assert final - of_one_job == {
        "AccountNotAllowed",
        "DependencyNeverSatisfied",
        "MaxMemPerLimit",
        "PartitionTimeLimit",
        "QOSNotAllowed",
    }
    assert of_one_job <= final


def test_only_a_limit_on_what_runs_at_once_is_said_to_pass_when_another_job_ends():
    passing = {reason for reason in REASONS if "another job ends" in explain(reason).words}

    shared = {r for r in REASONS if re.search("Grp|PerUser|PerAccount|AssocMax.*Jobs?Limit", r)}
    shared -= {reason for reason in shared if "PerJob" in reason}
    budgets = {reason for reason in shared if re.search("(?<!Run)Minutes|Wall", reason)}
    assert passing == shared - budgets
    assert all("too low for this job" in explain(reason).words for reason in budgets)


@pytest.mark.parametrize(
    ("reason", "words", "is_final"),
    [
        ("InvalidAccount", "yet to be checked", False),
        ("PartitionNodeLimit", "nodes that it needs are down", False),
        ("AssocGrpBillingMinutes", "your account's allocation of time on billing units", False),
        ("QOSGrpGRESMinutes", "its QOS's allocation of time on GPUs", False),
        ("QOSMaxGRESPerUser", "limit on GPUs for each user", False),
        ("AssocMaxCpuMinutesPerJobLimit", "your account's limit on time on cores for one", True),
        ("QOSMaxMemoryPerNode", "limit on memory on one node", True),
        ("QOSMinGRES", "below the least that its QOS takes of GPUs", True),
        # Sentences, which squeue prints with spaces and scontrol with underscores.
        ("ReqNodeNotAvail, Reserved for maintenance", "a shorter --time", False),
        ("ReqNodeNotAvail,_UnavailableNodes:gpu_[1-2]", "down or reserved", False),
        ("ReqNodeNotAvail, May be reserved for other job", "down or reserved", False),
        ("Nodes_required_for_job_are_DOWN,_DRAINED_or_reserved", "down or reserved", False),
        ("Job's QOS not permitted to use this partition (a allows b not c)", "not open", True),
        ("Job's_account_not_known,_so_it_can't_use_this_partition_(a)", "not open", True),
        ("uid 7 not in group permitted to use this partition (a). groups", "your groups", False),
        ("launch failed requeued held", "could not start it", False),
        ("launch failure limit exceeded requeued held", "too often", False),
        ("user env retrieval failed requeued held", "login profile", False),
        ("job requeued in held state", "scontrol release", False),
        ("job requeued in special exit state", "scontrol release", False),
        ("Reservation course was deleted", "reservation has gone", False),
        ("Reservation course is invalid", "reservation is invalid", False),
        ("QOSMaxFpgaPerJob", "Slurm is keeping it waiting", False),
    ],
)
def test_a_reason_is_explained_and_quoted(reason, words, is_final):
    job = slurm_job(why=reason)

    assert words in job.waiting_for
    assert job.waiting_for.endswith(f"({reason})")
    assert job.can_never_start is is_final


def test_one_partitions_refusal_does_not_cancel_a_job_that_has_another():
    assert not slurm_job(why="PartitionTimeLimit", partition="short,long").can_never_start


def meaning(job):
    flags = [flag for flag in ("suspended", "leaving", "can_never_start") if getattr(job, flag)]
    return " ".join([job.state.value, *flags, *filter(None, [job.ending])])


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("PENDING CONFIGURING POWER_UP_NODE EXPEDITING REVOKED SPECIAL_EXIT", "queued"),
        ("REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD", "queued"),
        ("RUNNING RESIZING SIGNALING NOT_YET_INVENTED", "running"),
        ("SUSPENDED STOPPED", "running suspended"),
        ("COMPLETING STAGE_OUT", "ended leaving"),
        ("COMPLETED", "ended completed"),
        ("FAILED", "ended error"),
        ("CANCELLED", "ended cancelled"),
        ("TIMEOUT", "ended time-limit"),
        ("DEADLINE", "ended deadline"),
        ("PREEMPTED", "ended preempted"),
        ("NODE_FAIL BOOT_FAIL", "ended node-failure"),
        ("OUT_OF_MEMORY", "ended out-of-memory"),
    ],
)
def test_each_of_slurms_states_is_read(states, expected):
    assert {meaning(slurm_job(state)) for state in states.split()} == {expected}


def test_slurms_reason_refines_how_a_job_ended():
    spent = "Job is at or exceeds QOS normal's group wall limit of 60 with 61"

    assert slurm_job("COMPLETING", "TimeLimit").ending == "time-limit"
    assert slurm_job("TIMEOUT", spent).ending == "allocation-spent"


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ("qw Rq hqw hRwq w", "queued"),
        ("r hr t Rr Rt", "running"),
        ("s ts S tS T tT Rs Rts RS RtS RT RtT N P", "running suspended"),
        ("Eqw Ehqw EhRqw", "queued can_never_start"),
        ("dr dt dRr dRt ds dS dT dRs dRS dRT x", "ended leaving"),
        ("z", "ended"),
    ],
)
def test_each_of_grid_engines_states_is_read(states, expected):
    jobs = list(map(grid_engine_job, states.split()))

    assert set(map(meaning, jobs)) == {expected}
    assert all(job.waiting_for for job in jobs if job.suspended or job.state is State.QUEUED)
