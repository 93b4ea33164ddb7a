"""PBS's queue. pbs-jobs.txt and pbs-job-folded.txt are OpenPBS's output, less some attributes."""

import calendar
import random
import re
import subprocess
from types import SimpleNamespace

import pytest

from jupyterlab_gpu.client.cli.event_text import _gpus
from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.pbs import Pbs
from jupyterlab_gpu.client.schedulers.pbs.qstat import read_records
from jupyterlab_gpu.client.schedulers.pbs.reasons import explain
from jupyterlab_gpu.client.schedulers.pbs.states import read_job
from jupyterlab_gpu.client.schedulers.queue import Job, State, Submission
from jupyterlab_gpu.client.sessions.find import _job_in_log
from tests.client.recordings import recorded
from tests.client.stand_ins import stand_in
from tests.client.test_endings import BATCH, ending
from tests.client.test_session import STARTED, session

PBS = Pbs()
LISTING, FOLDED = (recorded(name) for name in ("pbs-jobs.txt", "pbs-job-folded.txt"))
RECORDS = read_records(LISTING, "Job Id")
SESSION = "nb-1a2b"  # in whose folder each of those jobs was submitted

# Each job is a file named by its id. The words of the errors, and their statuses, are OpenPBS's.
_DOWN = """echo "${0##*/} $*" >>asked
[ ! -e down ] || { echo "qstat: cannot connect to server login (errno=15010)" >&2; exit 255; }"""
_QSELECT = f"""{_DOWN}
[ "$3" != -N ] || name=$4
grep -lx "    Job_Name = ${{name:-.*}}" *.login | xargs -r grep -Lx '    job_state = F'; exit 0"""
_QSTAT = f"""{_DOWN}
[ "$1" = -x ] && history=1
for id; do
    case $id in -*) continue ;; esac
    if [ ! -e "$id" ] || [ -e deaf ] || [ -e cached -a -z "$QSCACHE_BYPASS" ]; then
        echo "qstat: Unknown Job Id $id" >&2; status=153
    elif [ -z "$history" ] && grep -qx '    job_state = F' "$id"; then
        echo "qstat: $id Job has finished, use -x or -H to obtain historical job information" >&2
        status=35
    else
        head -c 60 "$id"; echo 'a remark of the site' >&2; tail -c +61 "$id"
    fi
done
exit "${{status:-0}}"
"""


class LoginNode:
    """Asks by real bash, of stand-ins that print the recorded jobs."""

    def __init__(self, folder):
        self.folder, self.received = folder, ""
        for record in re.split(r"(?m)^(?=Job Id: )", LISTING)[1:]:
            (folder / record.split()[2]).write_text(record)
        stand_in(folder / "qselect", _QSELECT)
        stand_in(folder / "qstat", _QSTAT)

    def __call__(self, command):
        reading = payload.PACKAGE / "scripts" / "login_node" / "reading.sh"
        words = ["bash", "-c", '. "$0"; "$@" 2>&1', reading, *command]
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        self.received += done.stdout
        return Answer(done.returncode, done.stdout)

    @property
    def asked(self):
        return (self.folder / "asked").read_text().splitlines()

    def listed(self, *names):
        return PBS.list_jobs("alice", names, (), self)

    def traced(self, job_id, session=SESSION, user="alice"):
        return PBS.trace_jobs(user, [Submission(session, job_id, 1798707900)], (), self)


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("TZ", "UTC0")
    return LoginNode(tmp_path)


def recorded_job(name, **changes):
    [(id, facts)] = [each for each in RECORDS.items() if each[1]["Job_Name"] == name][:1]
    return read_job(id, {**facts, **changes})


@pytest.mark.parametrize(
    ("name", "words", "is_final"),
    [
        ("full", "waiting for GPUs to come free", False),
        ("limit", "you are at your limit", False),
        ("closed", "the queue is closed", False),
        ("held", "until you run 'qrls 19.login'", False),
        ("later", "not start before Tue Jan  1 00:00:00 2030", False),
        ("follows", "on hold for job 6.login", False),
        ("stranded", "job 23.login, which went without releasing it", True),
        ("never", "no node that it may use has the GPUs", True),
        ("model", "(H100 != A100,k20)", True),
    ],
)
def test_a_job_that_waits_says_why(node, name, words, is_final):
    [job] = node.listed(name)

    assert (job.state, job.can_never_start) == (State.QUEUED, is_final)
    assert words in job.waiting_for


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("", "to consider it"),
        (
            "Can Never Run: Insufficient amount of server resource: matlab (R: 1 A: 0 T: 0)",
            "matlab",
        ),
        ("Not Running: Insufficient amount of resource: gpu_model", "with the right gpu_model"),
        ("Not Running: would exceed project p1's limit on resource ngpus in complex", "project"),
        ("Not Running: Server per-user limit reached on resource ngpus", "you are at your limit"),
        ("Not Running: Node has reached user run limit", "a node to come free"),
        ("Not Running: Job would cross dedicated time boundary", "shorter --time"),
        ("Not Running: Job would conflict with reservation or top job", "being kept"),
        ("Project ab12 has too few service units", "too few service units"),
    ],
)
def test_other_reasons_are_not_final(comment, words):
    said, is_final = explain(comment)

    assert words in said
    assert not is_final


@pytest.mark.parametrize(
    ("changes", "state", "facts"),
    [
        ({}, State.RUNNING, {"node": "besso", "node_count": 1, "suspended": False}),
        ({"exec_host": "a.site/0+b/0+a.site/1"}, State.RUNNING, {"node": "a", "node_count": 2}),
        ({"substate": "41"}, State.QUEUED, {"node": None}),
        ({"job_state": "B"}, State.RUNNING, {}),
        ({"job_state": "?"}, State.RUNNING, {}),
        ({"job_state": "U"}, State.RUNNING, {"suspended": True}),
        ({"job_state": "T"}, State.QUEUED, {}),
        ({"job_state": "M", "substate": "94"}, State.QUEUED, {}),
        ({"job_state": "M", "substate": "92"}, State.ENDED, {"leaving": False}),
        ({"job_state": "X"}, State.ENDED, {"leaving": False}),
        ({"job_state": "E", "substate": "51"}, State.ENDED, {"leaving": True}),
        ({"job_state": "E", "substate": "61"}, State.QUEUED, {}),
        ({"job_state": "F", "Exit_status": "267"}, State.ENDED, {"signal": 11}),
        ({"job_state": "F", "Exit_status": "-20"}, State.ENDED, {"ending": "node-failure"}),
        ({"job_state": "F", "Exit_status": "-1"}, State.ENDED, {"ending": "not-started"}),
        (
            {"job_state": "H", "comment": "job held, too many failed attempts to run"},
            State.QUEUED,
            {"can_never_start": True},
        ),
    ],
)
def test_each_state_is_read(changes, state, facts):
    job = recorded_job("running", **changes)

    assert job.state is state
    assert {name: getattr(job, name) for name in facts} == facts


def test_a_suspended_job_says_who_paused_it(node):
    said = {job.name: job.waiting_for for job in node.listed("suspended", "preempted")}

    assert "administrator" in said["suspended"]
    assert "higher priority" in said["preempted"]


@pytest.mark.parametrize(
    ("id", "expected"),
    [
        ("7.login", ("time-limit", None, None)),
        ("8.login", ("error", 3, None)),
        ("9.login", ("completed", 0, None)),
        ("13.login", ("cancelled", None, 15)),
        ("22.login", ("dependency", None, None)),
        ("32.login", ("memory-limit", None, None)),
        ("35.login", ("preempted", None, None)),
    ],
)
def test_a_job_that_has_ended_is_only_in_the_history(node, id, expected):
    job = PBS.past_jobs("alice", [Submission(SESSION, id, 0)], (), node)[SESSION]

    assert (job.ending, job.exit_status, job.signal) == expected
    assert node.traced(id) == {}


@pytest.mark.parametrize(("zone", "hours"), [("UTC0", 0), ("MST7", 7)])
def test_the_expected_start_is_in_the_login_nodes_zone(node, monkeypatch, zone, hours):
    monkeypatch.setenv("TZ", zone)

    assert node.listed("full")[0].expected_start == calendar.timegm(
        (2026, 12, 31, 9 + hours, 15, 33)
    )


def test_a_listing_takes_two_questions_and_brings_no_variables(node):
    with (node.folder / "6.login").open("a") as record:
        record.write("    Variable_List = A=1,\n\tcomment = KEY=hunter2\n")

    assert [job.id for job in node.listed("running")] == ["6.login"]
    assert node.asked == ["qselect -u alice -N running", "qstat -f -w 6.login"]
    assert "hunter2" not in node.received


def test_many_names_take_no_more_questions(node):
    assert len(node.listed("running", *map(str, range(50)))) == 1
    assert sum(each.startswith("qselect") for each in node.asked) == 1


def test_a_server_that_is_down_has_said_nothing(node):
    (node.folder / "down").touch()

    assert node.listed("running") is node.traced("6.login") is node.traced(None) is None


def test_one_failure_among_several_names_is_no_answer(node):
    stand_in(node.folder / "qselect", '[ "$4" != running ]')

    assert node.listed("running", "full") is None


@pytest.mark.parametrize("script", ["exit 0", "echo 'Job Id: 6.login'", "echo Too often; exit 1"])
def test_a_job_that_qstat_merely_leaves_out_has_not_ended(node, script):
    stand_in(node.folder / "qstat", script)

    assert node.listed("running") is node.traced("6.login") is None


def test_a_job_that_is_too_new_for_a_sites_cache_has_not_ended(node):
    (node.folder / "cached").touch()
    assert node.listed("running")[0].state is State.RUNNING

    (node.folder / "deaf").touch()
    assert node.listed("running") is node.traced("6.login") is None


def test_a_job_on_another_server_is_found_by_its_id(node):
    (node.folder / "6.login").unlink()
    (node.folder / "6.other").write_text(FOLDED.replace("6.login", "6.other"))

    assert node.listed("running") == []
    assert node.traced("6.other")[SESSION].state is State.RUNNING


def test_an_id_that_has_been_reused_is_not_ours(node):
    assert node.traced("6.login", session="nb-1a2") == node.traced("6.login", user="bob") == {}


def test_with_no_id_only_recent_jobs_are_read(node):
    assert node.traced(None)[SESSION].state is not State.ENDED
    assert node.asked[0] == "qselect -u alice -tc.ge.202612310803"


def test_a_job_that_was_released_between_two_questions_is_not_given_up(node):
    release = "case $* in *23.login) sed -i '/depend/d; s/state = H/state = Q/' 24.login; esac"
    stand_in(node.folder / "qstat", f"{release}\n{_QSTAT}")

    assert not node.listed("stranded")[0].can_never_start


def test_folded_lines_and_crlf_read_the_same():
    [facts] = read_records(FOLDED.replace("\n", "\r\n"), "Job Id").values()

    for name in ("exec_vnode", "comment", "Submit_arguments"):
        assert facts[name] == RECORDS["6.login"][name]


@pytest.mark.parametrize("seed", range(5))
def test_damaged_output_never_ends_a_live_job(seed):
    chance, lines = random.Random(seed), FOLDED.splitlines()
    for _ in range(100):
        kept = [line[: chance.choice([99, 99, chance.randrange(40)])] for line in lines]
        text = "\n".join(line for line in kept if chance.random() < 0.9)

        def ask(command, text=text):
            return Answer(0, text if "qstat" in command else "6.login\n")

        jobs = PBS.list_jobs("alice", ["running"], (), ask)
        assert all(job.state is not State.ENDED for job in jobs or ())


@pytest.mark.parametrize(
    ("output", "id"),
    [
        ("12.login\n", "12.login"),
        ("Charged to 7\n12.pbs-01.example.org\r\n", "12.pbs-01.example.org"),
    ],
)
def test_the_id_is_read_from_qsub(output, id):
    assert PBS.submitted_id(output) == id
    assert PBS.submitted_id("qsub: Unknown queue\n") is None


def test_a_session_is_called_by_its_jobs_number_alone():
    ours = session(STARTED, Job("12.login", "", State.RUNNING))

    assert [ours.is_called(each) for each in ("12", "12.login", "1")] == [True, True, False]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("=>> PBS: job killed: walltime 17 exceeded limit 15", "time-limit"),
        ("=>> PBS: job killed: mem 207672kb exceeded limit 153600kb", "out-of-memory"),
        ("Terminated", "killed"),
    ],
)
def test_with_no_history_the_log_gives_the_ending(line, reason):
    logs = SimpleNamespace(ends_of=lambda *_: f"epoch 1\n{line}\nsaving\n")
    job = _job_in_log(logs, PBS, session(STARTED).record)

    assert ending({"reason": "signal"}, job and job.ending, BATCH).reason == reason


@pytest.mark.parametrize(
    ("listed", "words"),
    [("dependency", "dropped the job"), ("not-started", "could not start the job")],
)
def test_a_job_that_pbs_never_ran_says_why(listed, words):
    assert words in ending(None, listed, started=False).message


def test_connect_says_when_the_gpus_are_not_named():
    unset = {"cuda_visible_devices": None, "rocr_visible_devices": None}
    ready = SimpleNamespace(gpus="2", gpus_unnamed_by="PBS", **unset)

    assert _gpus(ready) == "2 asked for; PBS did not say which of the node's are this job's"
