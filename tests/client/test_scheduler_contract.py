"""What every scheduler in the registry must do, in the client. tests/job has the other half.

A new scheduler needs only its row in SAMPLES, and those files in recorded/.
"""

import re
from dataclasses import fields, replace
from typing import NamedTuple

import click
import pytest

from jupyterlab_gpu.client.cli.verbs import connect
from jupyterlab_gpu.client.errors import BAD_INPUT, Failure
from jupyterlab_gpu.client.launch.plan import find_scheduler, make_plan
from jupyterlab_gpu.client.remote import payload
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.schedulers import ENTRIES, LAUNCHERS, SCHEDULERS, queueing, review
from jupyterlab_gpu.client.schedulers.asking import Answer
from jupyterlab_gpu.client.schedulers.queue import Job, State, Submission
from jupyterlab_gpu.client.schedulers.resources import Gpus, Resources, flag_for
from jupyterlab_gpu.client.sites import settings
from jupyterlab_gpu.client.sites.request import LoginSettings, Request
from jupyterlab_gpu.client.sites.site import Site
from jupyterlab_gpu.job import JOB_TYPES
from jupyterlab_gpu.record import files
from tests.client.fakes import new_caller
from tests.client.recordings import recorded
from tests.client.stand_ins import folder_of_tools, stand_in


class Sample(NamedTuple):
    #: The file with its listing of jobs, among which are gpunb-runs and gpunb-waits.
    listing: str
    submitted: str  # what its batch launcher prints for job 4711
    directive: str  # one that is harmless
    array_directive: str
    site: str | None = None  # the file with what it learns from a site before it submits
    job_id: str = "4711"


SAMPLES = {
    "slurm": Sample("squeue.txt", "Submitted batch job 4711", "#SBATCH -p gpu", "#SBATCH -a 1-4"),
    "gridengine": Sample(
        "qstat.xml",
        'Your job 4711 ("gpunb-a") has been submitted',
        "#$ -q gpu",
        "#$ -t 1-4",
        site="qconf-sc.txt",
    ),
    "pbs": Sample(
        "pbs-listing.txt", "4711.login", "#PBS -q gpu", "#PBS -J 1-4", job_id="4711.login"
    ),
    "lsf": Sample(
        "bjobs-uf.txt",
        "Job <4711> is submitted to default queue <normal>.",
        "#BSUB -q gpu",
        "#BSUB -J a[1-4]",
    ),
}
#: A scheduler, and another whose directives its launcher reads too.
ALSO_OBEYS = {("slurm", "pbs"), ("slurm", "lsf")}

TEXT = "it's $(two words)"
#: Some values for each field of Resources. Text is awkward wherever the user may write anything.
VALUES = {
    "gpus": (Gpus("k20", 2), Gpus("k40", 2), Gpus("k40", 3)),
    "gres": (TEXT, "other"),
    "devices": ("0,2", "1"),
    "partition": (TEXT, "other"),
    "constraint": (TEXT, "other"),
    "time": (3600, 3660),
    "cpus": (4, 6),
    "mem": (20480, 500),
    "account": (TEXT, "other"),
    "qos": (TEXT, "other"),
    "scheduler_args": (("-A", TEXT), ("-A", "other")),
}


def each(schedulers):
    return pytest.mark.parametrize("scheduler", schedulers, ids=lambda scheduler: scheduler.name)


every_scheduler, every_queue = each(SCHEDULERS.values()), each(queueing())
every_launcher = pytest.mark.parametrize(
    ("scheduler", "launcher"),
    [
        pytest.param(scheduler, launcher, id=launcher or scheduler.name)
        for scheduler in SCHEDULERS.values()
        for launcher in scheduler.launchers or [None]
    ],
)


def saying(text, status=0):
    return lambda command: Answer(status, text)


class LoginNodeOf:
    def __init__(self, scheduler):
        site = SAMPLES[scheduler.name].site if scheduler.has_queue else None
        self.ask = saying(recorded(site) if site else "")


def plan_for(scheduler, launcher=None, **resources):
    request = Request("lab", scheduler=scheduler.name, launch=launcher)
    request = replace(request, resources=Resources(**resources))
    return make_plan(request, lambda: LoginNodeOf(scheduler))


# ---------------------------------------------------------------- what it declares


def test_each_scheduler_with_a_queue_has_a_class_inside_the_job_and_samples():
    assert {scheduler.name for scheduler in queueing()} == JOB_TYPES.keys() == SAMPLES.keys()


@every_scheduler
def test_it_has_a_name_that_can_be_typed_and_a_title_of_its_own(scheduler):
    assert re.fullmatch("[a-z0-9]+", scheduler.name)
    assert [other for other in SCHEDULERS.values() if other.title == scheduler.title] == [scheduler]
    assert scheduler.cluster_name_script.strip()
    assert bool(scheduler.commands) == bool(scheduler.launchers) == scheduler.has_queue


@every_queue
def test_its_launchers_are_its_own_and_its_defaults_are_among_them(scheduler):
    assert scheduler.launchers == ENTRIES[scheduler.name].launchers
    assert {scheduler.default_launcher, scheduler.batch_launcher} <= set(scheduler.launchers)
    assert plan_for(scheduler).request.launch == scheduler.default_launcher


@every_scheduler
def test_the_options_and_their_help_know_it(scheduler):
    def request(key, text):
        return Site("lab", flags={key: settings.ALL[key].check(text)}).request()

    help = connect.command.get_help(click.Context(connect.command, terminal_width=999))

    assert request("scheduler", scheduler.name).scheduler == scheduler.name
    assert re.search(rf"--scheduler NAME .*\b{scheduler.name}\b", help)
    for launcher in scheduler.launchers:
        is_its_alone = LAUNCHERS[launcher] == [scheduler.name]  # or else the survey decides
        assert request("launch", launcher).scheduler == (scheduler.name if is_its_alone else None)
        assert re.search(rf"--launch COMMAND .*\b{launcher}\b", help)


# ---------------------------------------------------------------- finding it


@pytest.fixture
def survey_with(tmp_path, home, monkeypatch):
    """Surveys this computer by real bash, with those commands as its only scheduler's."""

    def survey(commands):
        tools = folder_of_tools(tmp_path / "-".join(["bin", *commands]))
        for command in commands:
            stand_in(tools / command)
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tools))
            with SiteLogin(LoginSettings("local", None), new_caller()) as site:
                return site.login_node().survey

    return survey


@every_scheduler
def test_it_is_detected_where_its_commands_are(scheduler, survey_with):
    survey = survey_with(scheduler.commands)
    assert scheduler.name in survey.cluster_names

    answering = replace(survey, cluster_names=dict.fromkeys(survey.cluster_names, "test"))
    assert find_scheduler(Request("lab"), answering) is scheduler


@every_queue
def test_its_launcher_chooses_it_over_every_scheduler_that_lacks_that(scheduler, survey_with):
    survey = survey_with([])
    for launcher in scheduler.launchers:
        others = [other for other in SCHEDULERS.values() if launcher not in other.launchers]
        names = {other.name: "test" for other in others}
        request = Request("lab", launch=launcher)

        beside = replace(survey, cluster_names={**names, scheduler.name: "test"})
        assert find_scheduler(request, beside) is scheduler
        with pytest.raises(Failure, match=rf"{scheduler.title}'s .*commands were not found"):
            find_scheduler(request, replace(survey, cluster_names=names))


@every_queue
def test_it_is_not_detected_where_one_of_them_is_missing(scheduler, survey_with):
    for missing in scheduler.commands:
        survey = survey_with([command for command in scheduler.commands if command != missing])

        with pytest.raises(Failure, match="commands were not found"):
            find_scheduler(Request("lab", scheduler=scheduler.name), survey)


# ---------------------------------------------------------------- submitting


@pytest.mark.parametrize(
    ("name", "launcher"), [(s.name, n) for s in queueing() for n in s.launchers]
)
def test_a_launchers_command_names_the_job_and_runs_its_script(name, launcher):
    scheduler = SCHEDULERS[name]
    command = plan_for(scheduler, launcher, scheduler_args=("-A", TEXT, "-x")).command("a")
    script = scheduler.launch_script(launcher)

    assert launcher in command
    assert files.JOB_SCRIPT in command
    assert [word for word in command if re.fullmatch(r"(\S+=)?gpunb-a", word)]
    assert command[command.index(TEXT) + 1] == "-x"
    assert script is None or (payload.PACKAGE / "scripts" / script).is_file()


@every_queue
def test_a_users_script_is_submitted_by_its_path_and_under_the_given_name(scheduler):
    command = scheduler.submit_script_command(Resources(), "gpunb-a", f"/{TEXT}/job.sh", "ls")

    assert scheduler.batch_launcher in command
    assert f"/{TEXT}/job.sh" in command
    assert [word for word in command if re.fullmatch(r"(\S+=)?gpunb-a", word)]


@every_launcher
@pytest.mark.parametrize("field", [field.name for field in fields(Resources)])
def test_a_resource_is_passed_on_or_refused_and_never_dropped(scheduler, launcher, field):
    try:
        plans = [plan_for(scheduler, launcher, **{field: value}) for value in VALUES[field]]
    except Failure as failure:
        assert (failure.status, flag_for(field) in failure.what) == (BAD_INPUT, True)  # noqa: PT017
        return
    plans.append(plan_for(scheduler, launcher))

    if scheduler.has_queue:
        commands = [plan.command("a") for plan in plans]
        assert len(set(commands)) == len(plans)
        assert TEXT not in str(VALUES[field]) or any(TEXT in word for word in commands[0])
    else:  # it has no command line, and its cards are picked once they have been read
        assert len({(plan.devices, plan.request.resources.gpus) for plan in plans}) == len(plans)


@every_queue
def test_the_id_is_read_from_what_its_launcher_prints(scheduler):
    printed = f"Welcome to cluster 3\n{SAMPLES[scheduler.name].submitted}\n"

    assert scheduler.submitted_id(printed) == SAMPLES[scheduler.name].job_id
    assert scheduler.submitted_id("error: 42 is no partition") is None


# ---------------------------------------------------------------- users' job scripts


def check(scheduler, *lines):
    script = "\n".join(["#!/bin/bash", *lines, "python train.py"])
    review.review_script(scheduler, Resources(), script, "train.sh")
    return scheduler.directives(script)


@every_queue
def test_its_own_directives_are_read(scheduler):
    line = SAMPLES[scheduler.name].directive

    assert check(scheduler, "# a comment", line) == [line]
    assert [option.value for option in scheduler.script_options(line)] == ["gpu"]


@every_scheduler
def test_other_schedulers_directives_are_refused(scheduler):
    for other in SAMPLES.keys() - {scheduler.name}:
        if (scheduler.name, other) in ALSO_OBEYS:
            assert check(scheduler, SAMPLES[other].directive) == [SAMPLES[other].directive]
            continue
        with pytest.raises(Failure, match="a scheduler that this site does not use"):
            check(scheduler, SAMPLES[other].directive)


@every_queue
def test_an_array_is_refused(scheduler):
    with pytest.raises(Failure, match="is a job array") as failure:
        check(scheduler, SAMPLES[scheduler.name].array_directive)
    assert failure.value.status == BAD_INPUT


# ---------------------------------------------------------------- following a job


def list_jobs(scheduler, ask):
    return scheduler.list_jobs("alice", ["gpunb-runs", "gpunb-waits"], (), ask)


@every_queue
def test_its_recorded_listing_gives_the_states(scheduler):
    listing = recorded(SAMPLES[scheduler.name].listing)
    jobs = {job.name: job for job in list_jobs(scheduler, saying(listing))}
    runs, waits = jobs["gpunb-runs"], jobs["gpunb-waits"]

    assert (runs.state, bool(runs.node)) == (State.RUNNING, True)
    assert (waits.state, waits.can_never_start) == (State.QUEUED, False)
    assert waits.waiting_for
    assert runs.id != waits.id


@every_queue
def test_a_failed_query_is_no_answer_whatever_it_printed(scheduler):
    listing = recorded(SAMPLES[scheduler.name].listing)

    assert list_jobs(scheduler, saying(listing, status=1)) is None
    assert list_jobs(scheduler, saying("command not found", status=127)) is None


@every_scheduler
@pytest.mark.parametrize(
    "rubbish", ["", "Welcome!\n17 gpunb-runs", "<a>{[;;|\x00\udcff"], ids=ascii
)
def test_rubbish_is_no_job(scheduler, rubbish):
    waiting = Job("17", "gpunb-a", State.QUEUED)

    assert not list_jobs(scheduler, saying(rubbish))
    assert not scheduler.trace_jobs("alice", [Submission("a", "17", 0)], (), saying(rubbish))
    assert not scheduler.past_jobs("alice", [Submission("a", "17", 0)], (), saying(rubbish))
    assert scheduler.explain_wait(waiting, saying(rubbish)) == waiting


@every_queue
def test_its_cancel_command_names_the_job(scheduler):
    assert "4711" in scheduler.cancel_command(Job("4711", "gpunb-a", State.RUNNING), ())
