"""What is said of an ending, from what the job wrote and what the scheduler lists."""

import json

import pytest

from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.node.last_error import pick
from jupyterlab_gpu.record import files
from tests.client.test_session import FORMAT_1, STARTED, session

BATCH = {**FORMAT_1, "request": {**FORMAT_1["request"], "kind": "batch"}}
READY = {"gateway_hosts": ["besso"], "gateway_port": 7778, "ends_at": 1600.0, "memory": 3 * 2**30}


def ending(ended=None, listed=None, description=FORMAT_1, started=True, texts=None, **facts):
    texts = {files.DESCRIPTION: json.dumps(description), **(texts or {})}
    texts |= {**STARTED, files.READY: json.dumps(READY)} if started else {}
    texts |= {files.ENDED: json.dumps(ended)} if ended else {}
    return session(texts, Job("17", "", State.ENDED, ending=listed, **facts)).ending


def exited(status, **more):
    return {"reason": "exited", "status": status, **more}


@pytest.mark.parametrize(
    ("ended", "texts", "reason"),
    [
        ({"reason": "stopped"}, {files.STOP: ""}, "stopped"),
        (None, {files.STOP: ""}, "stopped"),
        ({"reason": "shutdown"}, {}, "shutdown"),
        ({"reason": "idle"}, {}, "idle"),
        ({"reason": "signal"}, {}, "killed"),
        ({"reason": "failed"}, {files.PROBLEM: "Jupyter died with status 1.\nRetry."}, "failed"),
        (exited(0), {}, "completed"),
        (exited(2), {}, "failed"),
        (exited(137), {}, "out-of-memory"),
        ({"reason": "failed", "signal": 9}, {files.PROBLEM: "It died.\nRetry."}, "out-of-memory"),
        (None, {}, "out-of-memory"),
    ],
)
def test_a_process_that_was_once_killed_for_memory_is_not_blamed_for_a_later_end(
    ended, texts, reason
):
    assert ending(ended, "out-of-memory", texts=texts).reason == reason


def test_a_failure_that_may_be_for_memory_says_both_things():
    said = ending(exited(1, last_error="RuntimeError: a worker died"), "out-of-memory")

    assert "status 1" in said.message
    assert "one of its processes was killed for lack of memory" in said.message
    assert "--mem" in said.advice


def test_the_nodes_own_word_on_memory_is_enough_and_the_advice_has_figures():
    said = ending(exited(137, signal=9, out_of_memory=True))

    assert (said.reason, said.exit_status) == ("out-of-memory", 137)
    assert said.advice == "It had 3G. Ask for more, as with --mem 6G."


@pytest.mark.parametrize(
    ("ended", "words"),
    [
        (exited(139, signal=11), "139: it was killed by SIGSEGV (a segmentation fault)."),
        (exited(134), "134, which is how a shell reports SIGABRT (an abort)."),
        (exited(137, signal=9), "137: it was killed by SIGKILL."),
        (exited(168, signal=40), "168: it was killed by signal 40."),
        (exited(1, last_error="KeyError: 'lr'"), "1. Its log says: KeyError: 'lr'"),
        (exited(200), "200."),
    ],
)
def test_a_failed_command_has_its_signal_or_its_last_error(ended, words):
    said = ending(ended, "error")

    assert said.message == f"The job failed with status {words}"
    assert (said.reason, said.exit_status) == ("failed", ended["status"])


@pytest.mark.parametrize(
    ("lines", "picked"),
    [
        (["Traceback:", "  f()", "ValueError: no", "wandb: Find logs at: x", ""], "ValueError: no"),
        (["[rank1]: torch.OutOfMemoryError: CUDA", "ChildFailedError:", "error_file: -"], 0),
        (["run.sh: 1: exec: pyton: not found", "bye"], 0),
        (["epoch 1", "epoch 2", ""], "epoch 2"),
        (["traceback : Signal 6 (SIGABRT) received by PID 666", "=" * 53], 0),
        (["x" * 999], "x" * 197 + "..."),
        ([""], None),
    ],
)
def test_the_last_error_is_the_most_telling_line(lines, picked):
    assert pick(lines) == (lines[0] if picked == 0 else picked)


@pytest.mark.parametrize(
    ("description", "listed", "facts", "outcome"),
    [
        (BATCH, "completed", {}, ("completed", 0)),
        (BATCH, "error", {"exit_status": 3}, ("failed", 3)),
        (BATCH, "error", {"signal": 9}, ("killed", None)),
        (BATCH, None, {}, ("killed", None)),
        (FORMAT_1, "completed", {}, ("killed", None)),
    ],
)
def test_a_batch_job_that_could_not_write_its_ending_has_the_schedulers(
    description, listed, facts, outcome
):
    said = ending(None, listed, description, **facts)

    assert (said.reason, said.exit_status) == outcome


@pytest.mark.parametrize(
    ("at", "listed", "reason"),
    [
        (1620, None, "time-limit"),
        (1500, None, "killed"),
        (9000, None, "killed"),  # its limit had been raised
        (1620, "cancelled", "cancelled"),
    ],
)
def test_a_signal_at_the_time_limit_is_that_limit_unless_the_scheduler_says(at, listed, reason):
    assert ending({"reason": "signal", "at": at}, listed).reason == reason


def test_advice_to_ask_for_longer_allows_that_the_partition_may_have_set_the_limit():
    assert "--partition" in ending(None, "time-limit").advice


@pytest.mark.parametrize("listed", ["deadline", "allocation-spent"])
def test_other_limits_on_time_keep_the_documented_reason_and_have_their_own_words(listed):
    said = ending(None, listed)

    assert said.reason == "time-limit"
    assert "reached its time limit" not in said.message


def test_a_job_that_never_started_has_the_likeliest_cause():
    def why(**arguments):
        return ending(listed="error", started=False, **arguments).message

    read_only = "gpunb: cannot write in the session folder: Read-only file system\n"
    assert "folder: Read-only file system." in why(texts={files.LAUNCHER_LOG: read_only})
    assert "no folder /x/logs." in why(description={**BATCH, "missing_folder": "/x/logs"})
    assert "failed on besso before it had written" in why(
        node="besso", texts={files.LAUNCHER_EXIT: "0"}
    )
    assert why() == "The job ended before it could start."


@pytest.mark.parametrize(
    ("last_words", "picked"),
    [
        ([], None),
        (["terminate called after throwing", "what():  CUDA error", "frame #0"], 1),
        (["Fatal Python error: Segmentation fault", 'File "a.py", line 1 in f'], 0),
    ],
)
def test_a_crash_is_not_blamed_on_an_error_that_was_handled(last_words, picked):
    lines = ["ValueError: bad batch, skipped", "epoch 2", *last_words]

    assert pick(lines, 139) == (None if picked is None else last_words[picked])
