"""Telling a session's job from others, on what the test cluster's schedulers printed."""

import pytest

from jupyterlab_gpu.client.schedulers import SCHEDULERS
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.queue import State, Submission
from tests.client.recordings import recorded

SLURM, GRID_ENGINE = SCHEDULERS["slurm"], SCHEDULERS["gridengine"]
SUBMITTED = 1798287800  # just before the jobs in sacct.txt


def answering(**texts):
    """Answers a command that has one of these words, and any other with nothing."""
    return lambda command: Answer(0, "".join(texts.get(w.strip("-"), "") for w in command))


def past(text, *ids, at=SUBMITTED):
    submissions = [Submission(f"s{id}", str(id), at) for id in ids]
    return SLURM.past_jobs("alice", submissions, (), answering(sacct=f"Welcome|1\n{text}"))


def test_accounting_gives_the_ending_of_each_job_that_has_ended():
    jobs = past(recorded("sacct.txt"), *range(1, 8))

    facts = {
        id: (j.ending, j.exit_status, j.signal, j.node, j.node_count) for id, j in jobs.items()
    }
    assert facts == {
        "s1": ("cancelled", None, None, None, 2),
        "s2": ("error", 3, None, "kaiju1", 1),
        "s3": ("error", None, 9, "kaiju1", 1),
        "s4": ("completed", 0, None, None, 2),
        "s5": ("out-of-memory", None, None, "kaiju1", 1),
    }


def test_accounting_tells_a_job_from_earlier_and_later_ones_with_its_id():
    others = f"2|{SUBMITTED - 9999}|TIMEOUT|0:0|1|a\n2|{SUBMITTED + 9999}|PREEMPTED|0:0|1|a\n"

    assert past(others + recorded("sacct.txt"), 2)["s2"].exit_status == 3
    assert past(recorded("sacct.txt"), 2, at=SUBMITTED + 9999) == {}


@pytest.mark.parametrize(
    ("scheduler", "answers"),
    [
        (SLURM, {"show": recorded("scontrol-job.txt")}),
        (GRID_ENGINE, {"xml": "<job_info></job_info>", "j": recorded("qstat-job.txt")}),
    ],
    ids=["slurm", "gridengine"],
)
def test_an_id_counts_only_with_the_sessions_own_script(scheduler, answers):
    submissions = [Submission(session, "1", 0) for session in ("a", "a-1", "a-10")]

    jobs = scheduler.trace_jobs("alice", submissions, (), answering(**answers))

    assert {id: (job.id, job.state) for id, job in jobs.items()} == {"a-1": ("1", State.QUEUED)}


def test_a_controller_that_does_not_answer_has_not_forgotten_the_job():
    down = "slurm_load_jobs error: Unable to contact slurm controller (connect failure)\n"

    assert SLURM.trace_jobs("alice", [Submission("a", "1", 0)], (), answering(show=down)) is None


@pytest.mark.parametrize("words", [("-M", "b"), ("-vMb",), ("--cluster=a", "--clusters", "b")])
def test_questions_go_to_the_cluster_that_was_named_last(words):
    arguments = SLURM.query_arguments(("--comment", "-Mc", *words))

    assert arguments == SLURM.query_arguments(arguments) == ("--clusters=b",)
