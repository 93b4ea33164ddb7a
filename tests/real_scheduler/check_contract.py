"""The Scheduler class, and CurrentJob inside a job, against the scheduler's real commands."""

import json
import re
import secrets
import shlex
import sys
import time
from dataclasses import replace

import pytest

from jupyterlab_gpu.client.launch.plan import Plan, find_scheduler
from jupyterlab_gpu.client.launch.submit import launch_command
from jupyterlab_gpu.client.schedulers.queue import State, Submission
from jupyterlab_gpu.client.schedulers.resources import flag_for
from jupyterlab_gpu.record import files
from jupyterlab_gpu.record.contents import job_name
from tests.real_scheduler.commands import poll
from tests.real_scheduler.machine import MINUTES
from tests.waiting import PATIENCE, wait_for

LOOK_AROUND = """
import json, os, time
from jupyterlab_gpu import job
current = job.find(os.environ)
limits = current.limits()._asdict()
print(json.dumps(dict(limits, id=current.id, scheduler=current.scheduler, now=time.time())))
"""
JOB_SCRIPT = """#!/bin/bash
cd {folder} || exit
{prepare}
{python} -c {program} >inside.json 2>inside.log
touch looked
exec sleep {seconds}
"""


class BareJob:
    """A job that is submitted as a session's is, but that only looks around and then sleeps."""

    def __init__(self, machine, after=None):
        node = machine.node
        self._machine = machine
        self._scheduler = machine.scheduler.at_site(node.ask, machine.request.resources)
        self.session = f"contract-{secrets.token_hex(2)}"
        self.folder = machine.folder / "contract/sessions" / self.session
        self.resources = resources_for(machine)
        launcher = self._scheduler.batch_launcher
        request = replace(machine.request, resources=self.resources, launch=launcher)
        command = launch_command(Plan(request, self._scheduler, after=after), self.session)
        contents = {files.JOB_SCRIPT: self._script().encode(), files.LOG: b""}
        self._at = time.time()
        node.ensure_payload()
        node.create(self.session, contents, None, command, self._scheduler.unset_variables)
        status = self.folder / files.LAUNCHER_EXIT
        wait_for(status.exists, f"{launcher} to return")
        self.said = (self.folder / files.LAUNCHER_LOG).read_text()
        assert status.read_text() == "0\n", f"{launcher} refused it: {self.said}"
        self.id = self._scheduler.submitted_id(self.said)
        assert self.id, f"no id was read from: {self.said}"

    def _script(self):
        modules = self._machine.request.environment.modules
        prepare = [self._machine.settings.get("pre", ":")]
        if modules:  # the venv's Python may need them
            prepare += [". /etc/profile", shlex.join(["module", "load", *modules])]
        return JOB_SCRIPT.format(
            folder=shlex.quote(str(self.folder)),
            prepare="\n".join(prepare),
            python=shlex.quote(sys.executable),
            program=shlex.quote(LOOK_AROUND),
            seconds=MINUTES * 60,
        )

    def listed(self):
        jobs = self._ask(self._scheduler.list_jobs, [job_name(self.session)])
        assert len(jobs) <= 1, jobs
        return jobs[0] if jobs else None

    def traced(self, job_id, session=None):
        """The jobs that are found for a record with that id."""
        submission = Submission(session or self.session, job_id, self._at)
        return self._ask(self._scheduler.trace_jobs, [submission])

    def _ask(self, question, about):
        node = self._machine.node
        answer = question(node.survey.user, about, self.resources.scheduler_args, node.ask)
        assert answer is not None, "the scheduler's answer was taken for none"
        return answer

    def once(self, state):
        """As it is listed when it has that state."""

        def look():
            job = self.listed()
            assert not (job and job.state is State.ENDED), f"it has ended: {job}"
            return job if job and job.state is state else None

        what = f"job {self.id} to be listed as {state.value} (see --patience)"
        return poll(look, what, self._machine.patience + PATIENCE)

    def cancel(self):
        command = self._scheduler.cancel_command(self.listed(), self.resources.scheduler_args)
        answer = self._machine.node.ask(command)
        assert answer.status == 0, answer.text
        poll(lambda: not self._machine.is_live(self.id), f"job {self.id} to end")


def resources_for(machine):
    """The user's, with cores and memory that are no site's default, as the cluster takes them."""
    ask, given = machine.node.ask, machine.request.resources
    scheduler = machine.scheduler.at_site(ask, given)
    resources = replace(given, cpus=given.cpus or 2, mem=given.mem or 1234)
    return scheduler.fit(scheduler.with_defaults(resources, ask), ask).resources


def as_shown(resources):
    """The fields for the patterns in `Dialect.shown`."""
    names = {key: getattr(resources, key) or "" for key in ("partition", "account", "qos")}
    return {
        **{key: re.escape(name) for key, name in names.items()},
        "gpus": resources.gpus and resources.gpus.number,
        "cpus": resources.cpus,
        "mebibytes": resources.mem,
        "gibibytes": f"{resources.mem / 1024:g}",
        "minutes": MINUTES,
    }


def test_the_scheduler_is_detected(machine):
    detected = find_scheduler(replace(machine.request, scheduler=None), machine.node.survey)
    if detected is not machine.scheduler and "scheduler" in machine.settings:
        pytest.skip(f"{detected.title} is here too, and comes first")

    assert machine.version(), f"'{machine.dialect.version}' is not {detected.title}'s"
    assert machine.node.survey.cluster_names[detected.name]


def test_the_inventory_answers(machine, record_property):
    scheduler, node, resources = machine.scheduler, machine.node, resources_for(machine)

    pools = scheduler.gpu_pools(node.ask, resources.scheduler_args)
    refusal = scheduler.refusal(resources, node.survey.user, node.ask)

    assert pools or not as_shown(resources)["gpus"], "it lists no GPUs"
    assert all(0 <= pool.free <= pool.total for pool in pools), pools
    assert not (refusal and refusal.is_certain), refusal
    assert scheduler.describe_choices(node.ask, resources.scheduler_args)
    record_property("kinds", ", ".join(sorted({pool.kind for pool in pools})))


@pytest.fixture(scope="class")
def job(machine):
    job = BareJob(machine)
    job.once(State.RUNNING)
    return job


class TestJob:
    """One job, and at the end a second that follows it."""

    def test_a_running_job_is_listed_under_the_id_that_was_read(self, machine, job):
        listed = job.listed()

        assert (listed.id, listed.name) == (job.id, job_name(job.session))
        assert job_name(job.session) in machine.details(job.id)
        assert listed.node
        assert listed.node in machine.details(job.id)

    @pytest.mark.parametrize("key", ["gpus", "cpus", "mem", "time", "partition", "account", "qos"])
    def test_the_job_shows_its_resource(self, machine, job, key):
        fields = as_shown(job.resources)
        if key not in machine.dialect.shown:
            pytest.skip(f"{machine.scheduler.title} has none")
        if not fields.get(key, True):
            pytest.skip(f"needs {flag_for(key)}")

        assert re.search(machine.dialect.shown[key].format(**fields), machine.details(job.id))

    def test_a_job_knows_its_limits_from_inside(self, machine, job):
        # Listing the folder shows a new file at once, on NFS too.
        wait_for(lambda: job.folder / "looked" in job.folder.iterdir(), "the job to look around")
        said = (job.folder / "inside.json").read_text()
        assert said, (job.folder / "inside.log").read_text()
        inside = json.loads(said)

        assert (inside["scheduler"], inside["id"]) == (machine.scheduler.name, job.id)
        assert inside["answered"], "the node cannot ask the scheduler"
        assert inside["time"] == MINUTES * 60
        assert MINUTES * 60 - PATIENCE < inside["ends_at"] - inside["now"] <= MINUTES * 60 + 5
        # A site may round a request up, as far as a whole node.
        assert inside["cpus"] >= job.resources.cpus
        assert inside["memory"] is None or inside["memory"] >= job.resources.mem * 2**20

    def test_a_job_is_traced_by_its_folder(self, job):
        for job_id in (job.id, None):
            found = job.traced(job_id)[job.session]
            assert (found.id, found.state) == (job.id, State.RUNNING)

    def test_a_forgotten_or_reused_id_is_no_job(self, job):
        unknown = re.sub(r"\d+", lambda number: str(int(number[0]) + 500000), job.id, count=1)

        assert job.traced(unknown, session="contract-gone") == {}
        assert job.traced(job.id, session="contract-gone") == {}

    def test_a_job_waits_for_another_and_starts_once_that_is_cancelled(self, machine, job):
        follower = BareJob(machine, after=job.id)

        def explained():
            return machine.scheduler.explain_wait(follower.once(State.QUEUED), machine.node.ask)

        poll(lambda: re.search("(?i)depend|another job", explained().waiting_for), explained)
        assert not explained().can_never_start
        job.cancel()

        assert follower.once(State.RUNNING).id == follower.id
        follower.cancel()

    def test_a_cancelled_job_is_listed_as_ended_or_not_at_all(self, machine, job, record_property):
        if machine.is_live(job.id):
            job.cancel()

        found = [each for each in (job.listed(), *job.traced(job.id).values()) if each]

        assert all(each.state is State.ENDED for each in found), found
        assert all(each.ending in ("cancelled", None) for each in found), found
        record_property("listed", "as ended" if found else "not at all")
