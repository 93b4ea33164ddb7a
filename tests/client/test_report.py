"""What `report` says of a job's figures, and what it advises."""

import json
import re
import subprocess

import pytest

from jupyterlab_gpu.client.cli import report_text
from jupyterlab_gpu.client.cli.charts import chart, marks_for
from jupyterlab_gpu.client.cli.session_table import Row, table
from jupyterlab_gpu.client.launch.revision import revision_of
from jupyterlab_gpu.client.schedulers.queue import Job, State
from jupyterlab_gpu.client.sessions.advice import advice_for
from jupyterlab_gpu.client.sessions.report import JobReport
from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sites.request import JobScript, Work
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.usage import GpuUsage, Measure, Usage
from tests.client.test_session import FORMAT_1, STARTED, session

GIB, HOUR = 2**30, 3600
COMPLETED = {"reason": "exited", "status": 0}


def steady(value, seconds=HOUR):
    return Measure(value, value, seconds, seconds // 2, [value] * 57)


def gpu(busy, seconds=HOUR, **changes):
    figures = {"utilization": steady(busy, seconds), "memory": steady(9 * GIB, seconds)}
    return GpuUsage(0, "A100", 80 * GIB, was_used=True, **figures)._replace(**changes)


def report(
    *gpus, ran=HOUR, cores=2.5, ram=8, ended=COMPLETED, asked=(), had=(), about=(), **changes
):
    """By default, of a batch job that fitted its request well."""
    request = {"kind": "batch", "gpus": f"A100:{len(gpus)}", "cpus": 4, "mem": 16384, **dict(asked)}
    ready = {"cpus": 4, "memory": 16 * GIB, "time_limit": 2 * HOUR, **dict(had)}
    texts = {
        files.DESCRIPTION: json.dumps({**FORMAT_1, "request": request, **dict(about)}),
        files.READY: json.dumps({"gateway_hosts": ["besso"], "gateway_port": 7778, **ready}),
        **({files.ENDED: json.dumps({**ended, "at": 1005 + ran})} if ended else {}),
    }
    job = Job("17", "", State.ENDED if ended else State.RUNNING)
    usage = Usage(ran, 64, 1, steady(cores, ran), steady(ram * GIB, ran), True, gpus=gpus)
    return JobReport(session({**STARTED, **texts}, job, now=1005 + ran), usage._replace(**changes))


ONE_CORE = {"cores": 0.99, "had": {"cpus": 1}, "asked": {"cpus": None}}
NOTEBOOK = {"asked": {"kind": None}, "ended": {"reason": "stopped"}}
UNUSED = gpu(0, was_used=False)


@pytest.mark.parametrize(
    ("job", "said"),
    [
        (
            report(gpu(15), **ONE_CORE),
            "idle 85% of the time while your one core was full. Ask for more, with -c 4",
        ),
        (report(gpu(15), cores=3.9), "your 4 cores were full. Ask for more, with -c 8"),
        (report(gpu(15), cores=1.1), "while about one core was busy"),
        (report(gpu(15), cores=0.1, asked={"cpus": None}), "waiting for files"),
        (report(gpu(90), UNUSED), "ask for 1, with --gpus A100:1"),
        (report(UNUSED), "never used. If that is meant, ask for none, with --gpus 0"),
        (report(gpu(90), cores=1.5, asked={"cpus": 16}, had={"cpus": 16}), "fewer, with -c 3"),
        (report(gpu(90), ram=1.2), "ask for less, with --mem 3G"),
        (report(gpu(90), ram=15), "Ask for more, with --mem 32G"),
        (report(gpu(90), ended={**COMPLETED, "status": 137, "out_of_memory": True}), "--mem 32G"),
        (report(gpu(90), had={"time_limit": 24 * HOUR}), "ask for less, with --time 2h"),
        (report(gpu(90), ran=7000), "longer, with --time 3h"),
        (report(gpu(90), ran=7200, ended={"reason": "time-limit"}), "longer, with --time 4h"),
        (report(gpu(1), **NOTEBOOK), "--idle-timeout 30m"),
    ],
)
def test_figures_that_leave_no_doubt_get_one_piece_of_advice(job, said):
    (advice,) = advice_for(job)

    assert said in advice


@pytest.mark.parametrize(
    "job",
    [
        pytest.param(report(gpu(90)), id="fits"),
        pytest.param(report(gpu(0, 20), ran=20, ram=0.1, **ONE_CORE), id="short"),
        pytest.param(report(gpu(0, 100), ran=100, ended=None, **ONE_CORE), id="still-loading"),
        pytest.param(report(gpu(0, 600), **ONE_CORE), id="driver-hung"),
        pytest.param(report(gpu(15, had_others=True), **ONE_CORE), id="shared"),
        pytest.param(report(gpu(0, utilization=Measure()), **ONE_CORE), id="mig"),
        pytest.param(report(UNUSED, ram=0.1, node_count=2), id="several-nodes"),
        pytest.param(report(gpu(15), **{**NOTEBOOK, "cores": 4}), id="notebook"),
        pytest.param(report(gpu(0, 900), ran=900, **NOTEBOOK), id="short-notebook"),
        pytest.param(report(gpu(90), ram=1, ended={**COMPLETED, "status": 1}), id="failed-early"),
        pytest.param(report(gpu(90), ram=1, ended=None), id="may-grow"),
        pytest.param(report(gpu(90), ram=1, largest_process=9 * GIB), id="spike"),
        pytest.param(report(gpu(90), ram=40, memory_is_exact=False), id="shared-pages"),
        pytest.param(report(gpu(90), ram=1, asked={"mem": None}), id="whole-node"),
    ],
)
def test_figures_that_leave_doubt_get_no_advice(job):
    assert advice_for(job) == []


@pytest.mark.parametrize(
    ("about", "asked"),
    [
        ({"scheduler": "gridengine"}, {"gpus": None, "gres": "k20=2"}),
        ({"work": ["--script", "job.sh"]}, {}),
        ({}, {"scheduler_args": ["--mem-per-cpu=4G"]}),
    ],
)
def test_no_option_is_named_that_the_scheduler_might_refuse(about, asked):
    advice = advice_for(report(gpu(15), UNUSED, cores=4, ram=15, about=about, asked=asked))

    assert len(advice) == 3
    assert " -" not in " ".join(advice)


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "cp1252", "cp437", None])
def test_the_text_fits_80_columns_in_any_encoding(encoding):
    full = Measure(50, 1023 * 2**20, HOUR, 999, [n * 2**24 for n in range(60)])
    named = gpu(15, name="x\x1b[2J" * 99, memory_total=1023 * 2**20, memory=full, had_others=True)
    job = report(named, node_count=3, ended={"status": 1, "last_error": "y" * 200})

    text = report_text.job_text(job, marks_for(encoding))

    assert max(map(len, text.encode(encoding or "ascii").decode().splitlines())) == 80
    assert "\x1b" not in text
    assert "Only the first of its 3 nodes was measured." in text


def test_a_chart_leaves_a_blank_where_nothing_was_read():
    assert chart([0, 50, None, 100, 140], 100, marks_for("utf-8")) == "▁▅ ██"
    assert chart([0, 0], 0, marks_for("ascii")) == "__"


def test_a_queued_job_has_waited_and_has_no_figures():
    job = JobReport(session({}, Job("17", "", State.QUEUED, waiting_for="no GPU is free")), None)

    assert report_text.job_text(job, "").splitlines() == [
        "Job 17: queued",
        "  Time    Queued 16m40s",
        "  Waiting no GPU is free",
    ]


def test_a_job_that_made_way_for_the_next_is_called_renewed_and_keeps_its_reason():
    job = report(asked={"kind": None}, ended={"reason": "renewed"})

    assert report_text.job_text(job, marks_for(None)).startswith("Job 17 on besso: renewed\n")
    assert (job.reason, job.failure) == ("stopped", None)


def test_a_job_of_an_older_release_says_why_it_has_no_samples():
    assert "An older gpunb started" in report_text.job_text(JobReport(report().job, None), "")


@pytest.mark.parametrize(
    ("work", "command"),
    [
        (Work(("python", "--", "a b")), "python -- 'a b'"),
        (Work(("a.ipynb",), "a.ipynb"), "a.ipynb"),
        (Work((), script=JobScript("", "", "", "", "run/job")), "run/job"),
        (Work(("--", "1"), script=JobScript("", "", "", "", "run/job")), "run/job -- 1"),
    ],
)
def test_a_jobs_command_is_as_it_would_be_typed(work, command):
    assert report(about={"work": work.arguments()}).job.command == command
    assert report().job.command is None


def test_the_list_keeps_the_command_of_an_ended_job_on_one_line():
    ended = {"state": "ended", "has_ended": True, "name": None, "site": "lab"}
    rows = [
        Row("a-1", note="It failed.", command="sh -c 'x\n\x1b[2Jy'", **ended),
        Row("a-2", note="", command="train " * 50, wanted_ending="completed", **ended),
    ]

    lines = table(rows, None, "gpunb list --all").splitlines()

    assert lines[1].endswith("run sh -c 'x y': It failed.")
    assert lines[3].endswith(f"a-2 (completed: {'train ' * 6}t...).")


def test_the_revision_is_that_of_the_projects_own_files(tmp_path, home, monkeypatch):
    def git(*words):
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.org")
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, text=True).strip()

    project, beside = Project(tmp_path / "study"), Project(tmp_path / "beside")
    for folder in (project.root, beside.root):
        folder.mkdir()
        (folder / "train.py").write_text("1")
    assert revision_of(None) == revision_of(project) == (None, False)
    git("init", "-q")
    assert revision_of(project) == (None, False)

    git("add", "study")
    git("commit", "-qm", "Begin")
    commit = git("rev-parse", "HEAD")
    assert (revision_of(project), revision_of(beside)) == ((commit, False), (None, False))
    (project.root / "new.py").write_text("2")
    assert revision_of(project) == (commit, True)

    monkeypatch.setenv("PATH", str(home))
    assert revision_of(project) == (None, False)


@pytest.mark.parametrize(("wanted", "whole"), [(None, "456"), ("exp", "456"), ("2", "2456")])
def test_older_jobs_of_a_long_session_get_a_line_each_unless_one_is_named(wanted, whole):
    jobs = [JobReport(session({}, Job(number, "", State.QUEUED)), None) for number in "123456"]

    text = report_text.jobs_text(jobs, wanted, "")

    assert "".join(re.findall(r"Job (\d): queued\n  Time", text)) == whole
    assert text.count(": queued") == 6
