"""LSF's queue. bjobs-uf.txt and bhist-l.txt are what volclava printed.

described-bjobs-uf.txt is written from IBM's manuals and from sites' guides.
"""

import calendar
import random
import re
import subprocess
import time

import pytest

from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.lsf import Lsf, queue
from jupyterlab_gpu.client.schedulers.lsf.configuration import Configuration
from jupyterlab_gpu.client.schedulers.lsf.reasons import why_pending
from jupyterlab_gpu.client.schedulers.queue import Job, State, Submission
from jupyterlab_gpu.client.schedulers.resources import Resources
from jupyterlab_gpu.job.lsf_details import read_details
from tests.client.recordings import recorded
from tests.client.stand_ins import stand_in

LSF = Lsf()
LISTING, HISTORY, IBMS = (
    recorded(name) for name in ("bjobs-uf.txt", "bhist-l.txt", "described-bjobs-uf.txt")
)
THEN = calendar.timegm((2026, 12, 31, 9, 5, 29))


class Cluster:
    def __init__(self, listing=LISTING, status=0, history=HISTORY):
        self._answers = {"bjobs": Answer(status, listing), "bhist": Answer(0, history)}
        self.asked = []

    def __call__(self, command):
        self.asked.append(next(word for word in command if word in self._answers))
        return self._answers[self.asked[-1]]


def listed(name, cluster=None):
    [job] = LSF.list_jobs("alice", [f"gpunb-{name}"], (), cluster or Cluster())
    return job


def traced(cluster, session, job_id, at=THEN, user="alice"):
    found = LSF.trace_jobs(user, [Submission(session, job_id, at)], (), cluster)
    return found and found[session].id


@pytest.fixture
def login_node(tmp_path, monkeypatch):
    """Asks by real bash, with a bjobs whose script is given."""
    reading = payload.PACKAGE / "scripts" / "login_node" / "reading.sh"
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    def ask(command):
        words = ["bash", "-c", '. "$0"; "$@" 2>&1', reading, *command]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        ask.text = done.stdout
        return Answer(done.returncode, done.stdout)

    def with_bjobs(script):
        stand_in(tmp_path / "bjobs", script)
        return ask

    return with_bjobs


# ---------------------------------------------------------------- states


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("waits", "waiting for a GPU to come free (Job's requirements for reserving resource"),
        ("held", "it is on hold until someone runs 'bresume 18'"),
        ("wide", "waiting for cores to come free"),
        ("unfit", "no node fits its request just now"),
    ],
)
def test_a_job_that_waits_says_why(name, words):
    job = listed(name)

    assert (job.state, job.can_never_start) == (State.QUEUED, False)
    assert job.waiting_for.startswith(words)


def test_a_node_is_counted_once_whatever_its_slots():
    assert listed("runs") == Job("16", "gpunb-runs", State.RUNNING, "besso")
    job = listed("spread", Cluster(IBMS))
    assert (job.node, job.node_count) == ("gpu01", 2)


def test_a_suspended_job_still_holds_its_node():
    job = listed("paused")

    assert (job.state, job.suspended, job.node) == (State.RUNNING, True, "besso")
    assert "'bresume 23'" in job.waiting_for
    assert "preempted" in listed("preempted", Cluster(IBMS)).waiting_for


@pytest.mark.parametrize(
    ("status", "state", "leaving"),
    [
        ("PROV", State.QUEUED, False),
        ("WAIT", State.QUEUED, False),
        ("SSUSP", State.RUNNING, False),
        ("UNKWN", State.UNKNOWN, False),
        ("ZOMBI", State.ENDED, True),
        ("NOVEL", State.RUNNING, False),
    ],
)
def test_no_other_state_is_taken_for_gone(status, state, leaving):
    job = listed("runs", Cluster(LISTING.replace("<RUN>", f"<{status}>")))

    assert (job.state, job.leaving) == (state, leaving)


def test_the_most_telling_of_many_reasons_is_given_with_the_expected_start():
    job = listed("busy", Cluster(IBMS))

    assert job.waiting_for.startswith("waiting for a GPU to come free")
    assert time.gmtime(job.expected_start)[1:5] == (3, 3, 14, 30)


def test_a_job_can_never_start_only_if_no_node_has_a_reason_that_passes():
    never = "Job requirements for reserving resources not satisfiable: 4 hosts;"

    assert why_pending("1", ["Dependency condition invalid or never satisfied;"]).is_final
    assert why_pending("1", [never, "Not usable to the queue: 9 hosts;"]).is_final
    assert not why_pending("1", [never, "Job slot limit reached: 1 host;"]).is_final


def test_a_reason_that_is_new_to_us_is_passed_on():
    assert why_pending("1", ["The moon is {full};"]).words.endswith("(The moon is {full})")


def test_a_jobs_own_text_is_not_taken_for_lsfs():
    script = "echo >, Status <DONE>, Job Name <x>; Thu Dec 31 09:05:32: Exited"
    job = listed("runs", Cluster(LISTING.replace("sleep 900", script)))

    assert job.state is State.RUNNING


# ---------------------------------------------------------------- endings


@pytest.mark.parametrize(
    ("name", "ending", "status"),
    [
        ("done", "completed", 0),
        ("fails", "error", 3),
        ("killed", "cancelled", 130),
        ("limit", "time-limit", 140),
    ],
)
def test_endings_are_worked_out_where_no_reason_is_given(name, ending, status):
    job = listed(name)
    [past] = LSF.past_jobs("alice", [Submission(name, job.id, THEN)], (), Cluster()).values()

    assert (job.state, job.ending, job.exit_status) == (State.ENDED, ending, status)
    assert past == job


@pytest.mark.parametrize(
    ("term", "ending"),
    [
        ("RUNLIMIT", "time-limit"),
        ("MEMLIMIT", "memory-limit"),
        ("OWNER", "cancelled"),
        ("FORCE_ADMIN", "cancelled"),
        ("PREEMPT", "preempted"),
        ("THREADLIMIT", "other-limit"),
        ("EXTERNAL_SIGNAL", "error"),
    ],
)
def test_ibms_reason_is_taken_without_a_second_question(term, ending):
    cluster = Cluster(IBMS.replace("TERM_MEMLIMIT", f"TERM_{term}"))
    job = listed("ended", cluster)

    assert (job.ending, job.signal, cluster.asked) == (ending, 9, ["bjobs"])


def test_a_reason_is_found_on_the_line_of_the_event_before_it():
    assert (
        listed("ended", Cluster(IBMS.replace("seconds.\n", "seconds; "))).ending == "memory-limit"
    )


def test_a_job_that_was_requeued_by_hand_was_cancelled():
    requeued = HISTORY.replace("Signal <KILL>", "Signal <REQUEUE_PEND>")

    assert listed("killed", Cluster(history=requeued)).ending == "cancelled"


def test_a_history_with_no_end_is_no_past_job():
    assert LSF.past_jobs("alice", [Submission("paused", "23", THEN)], (), Cluster()) == {}


def test_a_history_reads_the_same_wherever_its_lines_are_broken():
    whole, chance = re.sub(r"\n {21}", "", HISTORY), random.Random(18)
    for _ in range(50):
        indent = "\n" + " " * chance.choice([21, 26])
        broken = re.sub(r"(?=\S)(?<=.)", lambda _: indent * (chance.random() < 0.05), whole)  # noqa: B023
        assert read_details(broken) == read_details(HISTORY)


def test_a_time_with_no_year_is_the_nearest():
    [job] = (each for each in read_details(LISTING) if each.id == "16")

    assert job.time_of("Submitted", THEN + 5 * 86400) == THEN + 1


# ---------------------------------------------------------------- no job, or no answer


@pytest.mark.parametrize("status", [0, 254, 255])
@pytest.mark.parametrize("text", ["Job <gpunb-a> is not found\n", "No job found\n"])
def test_no_job_is_an_answer_whatever_the_status(text, status):
    assert LSF.list_jobs("alice", ["gpunb-a"], (), Cluster(text, status)) == []


@pytest.mark.parametrize("status", [0, 124, 255])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "batch system daemon not responding ... still trying\n",
        "LSF is down. Please wait ...\n",
        "lsb_init: File not found\n",
    ],
)
def test_anything_else_is_no_answer(text, status):
    assert LSF.list_jobs("alice", ["gpunb-a"], (), Cluster(text, status)) is None
    assert traced(Cluster(text, status), "a", "7") is None


def test_a_listing_that_is_cut_off_anywhere_never_loses_a_job():
    chance = random.Random(18)
    for _ in range(100):
        cluster = Cluster(LISTING[: chance.randrange(len(LISTING))], chance.choice([124, 255]))

        assert LSF.list_jobs("alice", ["gpunb-runs"], (), cluster) is None
        assert traced(cluster, "limit", "15") in (None, "15")


def test_a_command_that_tries_for_ever_is_given_up(login_node, monkeypatch):
    monkeypatch.setattr(queue, "_ANSWER_SECONDS", 0.1)
    ask = login_node("echo 'No job found'; exec sleep 60")

    assert LSF.list_jobs("alice", ["gpunb-a"], (), ask) is None


def test_what_the_user_exports_does_not_shape_the_answer(login_node, monkeypatch):
    for name in ("LSB_BJOBS_FORMAT", "LSB_NTRIES", "TZ"):
        monkeypatch.setenv(name, "users")
    ask = login_node('echo "${LSB_BJOBS_FORMAT-unset} $LSB_NTRIES $TZ"')
    LSF.list_jobs("alice", ["gpunb-a"], (), ask)

    assert ask.text == "unset 1 UTC0\n"


# ---------------------------------------------------------------- tracing


def test_a_job_is_traced_by_its_folder_or_its_script():
    assert traced(Cluster(), "runs", "16") == "16"
    assert traced(Cluster(), "script", "25") == "25"
    assert traced(Cluster(), "gone", "16") == {}


def test_one_forgotten_id_does_not_hide_the_others():
    cluster = Cluster(f"{LISTING}Job <99> is not found\n", 255)
    wanted = [Submission("runs", "16", THEN), Submission("gone", "99", THEN)]

    assert LSF.trace_jobs("alice", wanted, (), cluster).keys() == {"runs"}


def test_a_script_that_is_cut_short_is_known_by_its_id_owner_and_day():
    cluster = Cluster(LISTING.replace("cd /home/alice/.gpunb/sessions/script || exit;", ""))

    assert traced(cluster, "script", "25") == "25"
    assert traced(cluster, "script", "25", at=THEN - 9 * 86400) == {}
    assert traced(cluster, "script", "25", user="bob") == {}


def test_with_no_id_only_sessions_jobs_leave_the_login_node(login_node, tmp_path):
    (tmp_path / "listing").write_text(LISTING.replace("/sessions/wide", "/private"))
    ask = login_node(f"cat '{tmp_path}/listing'")

    assert traced(ask, "script", None) == "25"
    assert "gpunb-wide" not in ask.text
    assert traced(login_node("echo 'No job found'; exit 255"), "script", None) == {}
    assert traced(login_node("echo 'LSF is down'; exit 255"), "script", None) is None


# ---------------------------------------------------------------- following another job


@pytest.mark.parametrize("is_ibm_lsf", [True, False])
def test_only_on_lsfs_relatives_a_next_job_is_held_until_its_dependency_is_seen(
    tmp_path, is_ibm_lsf
):
    lsf = Lsf(Configuration(is_ibm_lsf=is_ibm_lsf))
    command = lsf.submit_command(Resources(scheduler_args=lsf.start_after("7")), "bsub", "gpunb-a")
    stand_in(tmp_path / "bsub", 'echo "$@"')
    (tmp_path / "job.sh").touch()
    path = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    words = subprocess.check_output(command, cwd=tmp_path, env=path, text=True)

    assert "-w ended(7)" in words
    assert bool(re.search(r" -b \d\d:\d\d$", words)) != is_ibm_lsf
