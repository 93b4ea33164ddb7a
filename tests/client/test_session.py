"""A session's state and ending, from a record in format 1 and the scheduler's answer."""

import json
from dataclasses import replace

import pytest

from jupyterlab_gpu.client.launch.submit import new_session_id
from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources
from jupyterlab_gpu.client.sessions.session import Session
from jupyterlab_gpu.client.sites.request import Request
from jupyterlab_gpu.record.snapshot import LauncherState, Record

# As users have it on disk. A later release must still read this: add to it, and change nothing.
FORMAT_1 = {
    "format": 1,
    "id": "a100-3f2a",
    "site": "grete",
    "profile": "a100",
    "scheduler": "slurm",
    "cluster": "test@login",
    "request": {"gpus": "A100:1", "scheduler": "slurm", "launch": "sbatch"},
    "fingerprint": "9d231d9207286407",
    "summary": "gpus A100:1",
    "first_port": 7777,
    "payload": "0123456789abcdef",
    "created": 1000.0,
}
STARTED = {"started.json": '{"job_id": "17", "node": "besso", "at": 1005.0}'}


def session(files, job=None, answered=True, now=2000, launcher=""):
    files = {"session.json": json.dumps(FORMAT_1), **files}
    return Session(Record("a100-3f2a", now, files, "", LauncherState(launcher)), job, answered)


def ended_job(ending):
    return Job("17", "gpunb-a100-3f2a", State.ENDED, ending=ending)


def test_a_record_in_format_1_opens_and_its_request_is_found_again():
    old = session(STARTED)
    same = Request("grete", None, None, "slurm", "sbatch", Resources(gpus=Gpus("A100", 1)))

    assert (old.record.is_readable, old.job_id, old.node) == (True, "17", "besso")
    assert same.fingerprint() == old.record.description.fingerprint


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', json.dumps({**FORMAT_1, "format": 2})])
def test_a_damaged_or_newer_record_is_unknown(text):
    assert session({"session.json": text}).state is State.UNKNOWN


def test_a_failed_query_is_unknown_and_only_an_answer_ends_a_session():
    assert session(STARTED, answered=False).state is State.UNKNOWN
    assert session(STARTED).state is State.ENDED


def test_a_job_that_the_scheduler_has_yet_to_list_is_queued_while_its_launcher_may_live():
    assert session({}, launcher="alive").state is State.QUEUED
    assert session({}, launcher="elsewhere", now=1010).state is State.QUEUED
    assert session({}, launcher="elsewhere").state is State.ENDED
    assert session({}, launcher="dead", now=1010).state is State.ENDED


@pytest.mark.parametrize(
    ("files", "schedulers_reason", "reason"),
    [
        ({"ended.json": '{"reason": "shutdown"}'}, None, "shutdown"),
        ({"ended.json": '{"reason": "signal"}'}, "preempted", "preempted"),
        ({"problem": "Jupyter died.\nRetry.\n"}, "out-of-memory", "out-of-memory"),
        ({"problem": "No module.\nCheck it.\n"}, "cancelled", "failed"),
        ({"stop": ""}, "cancelled", "stopped"),
        ({"stop": "It can never start."}, "cancelled", "failed"),
        ({}, "cancelled", "cancelled"),
        ({}, None, "killed"),
    ],
)
def test_the_most_telling_reason_for_an_ending_wins(files, schedulers_reason, reason):
    assert session({**STARTED, **files}, ended_job(schedulers_reason)).ending.reason == reason


@pytest.mark.parametrize(
    ("name", "slug"), [("Café $(x)/../", "cafe-x"), ("漢", "session"), ("a" * 99, "a" * 24)]
)
def test_an_id_is_plain_whatever_the_name(name, slug):
    assert new_session_id(Request("site", name=name)).rpartition("-")[0] == slug


def test_the_login_node_is_not_taken_for_the_node_of_an_srun_that_never_got_one():
    job = replace(ended_job("cancelled"), node="login")

    assert session({"launcher.exit": "1"}, job).node is None
    assert session({"launcher.exit": "0"}, job).node == "login"
