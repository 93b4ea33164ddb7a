"""The gpunb command, as a user runs it, on the real scheduler."""

import os
import re
import signal
import time

import pytest

from tests.real_scheduler.commands import poll, run
from tests.real_scheduler.machine import MINUTES
from tests.variables.jobs import Notebook
from tests.waiting import wait_for

# The login node cannot see a node's processes, so each one that is watched writes to a file for as
# long as it lives. It ends by itself once the run's folder has gone.
BEAT = "while echo >>{}; do sleep 0.2; done"
KERNEL_AND_CHILD = """
import subprocess, threading, time
subprocess.Popen(["sh", "-c", {child!r}], start_new_session=True)
def beat():
    while True:
        with open({kernel!r}, "a") as file:
            file.write("\\n")
        time.sleep(0.2)
threading.Thread(target=beat, daemon=True).start()
"""
SILENT_SECONDS = 3
USUAL = ("gpus", "gres", "partition", "cpus", "mem", "qos", "constraint")
JOB_SCRIPT = """#!/bin/bash
{directives}
echo "job ${variable} got $1"
echo "a complaint" >&2
exit 3
"""


def start_heartbeats(machine, client):
    """In the kernel, and in a child that has left its session. Returns their files."""
    kernel, child = (
        machine.work / f"{client.ready()['job_id']}.{who}" for who in ("kernel", "child")
    )
    code = KERNEL_AND_CHILD.format(kernel=str(kernel), child=BEAT.format(f'"{child}"'))
    client.jupyter().run(code)
    wait_for(lambda: {kernel, child} <= set(machine.work.iterdir()), "the heartbeats")
    return kernel, child


def await_silence(heartbeats):
    def still_beating():
        before = {path: path.read_bytes() for path in heartbeats}
        time.sleep(SILENT_SECONDS)
        return [path.suffix[1:] for path in heartbeats if path.read_bytes() != before[path]]

    wait_for(lambda: not still_beating(), lambda: f"these to end: {still_beating()}", 30)


def renew(machine, session, *options):
    """Returns the id of the next job."""
    done = machine.start("renew", session, "--json", *options)
    done.output()
    return done.event("submitted")["job_id"]


def stop(machine, client):
    machine.start("stop", client.ready()["session"]).output()
    assert client.event("ended")["reason"] == "stopped"
    assert client.finish().status == 0
    machine.assert_nothing_left()


def ending(client, seconds=0):
    return client.outlast_job(seconds).event("ended")["reason"]


# ------------------------------------------------------------ with no job


def test_gpus(machine):
    pools = machine.start("gpus", "--json").json()
    table = machine.start("gpus").output()

    if not pools:
        pytest.skip("it finds no GPUs here")
    assert all(pool["type"] in table and pool["options"] for pool in pools), table


def test_init_writes_a_site_that_connect_accepts(machine, monkeypatch):
    monkeypatch.setenv("GPUNB_CONFIG", str(machine.folder / "from-init.toml"))
    options = ("--scheduler", machine.scheduler.name, "--state-dir", machine.folder / "init")

    machine.start("init", "--yes", *options, *machine.passing()).output()

    command = machine.start("connect", "--dry-run", "--json").json()["command"]
    assert machine.scheduler.default_launcher in command
    assert machine.live_jobs() == []


def test_doctor(machine, record_property):
    findings = machine.start("doctor", "--json").json()

    (about,) = (each for each in findings if each["check"] == "scheduler")
    assert machine.scheduler.title in about["message"]
    assert machine.live_jobs() == []
    if warnings := [each["check"] for each in findings if each["result"] == "warning"]:
        record_property("warnings", f"warns of: {', '.join(warnings)}")


# ------------------------------------------------------------ a session


@pytest.fixture(scope="class")
def client(machine):
    client = machine.connect()
    client.ready()
    return client


class TestSession:
    """One session, which the last check stops."""

    def test_connect_and_a_cell_that_sees_its_job(self, machine, client, record_property):
        ready, jupyter = client.ready(), client.jupyter()

        job_id = jupyter.evaluate(f"os.environ[{machine.dialect.id_variable!r}]")
        devices = jupyter.where()[1]

        assert job_id == ready["job_id"] == client.event("submitted")["job_id"]
        assert ready["node"] in machine.details(job_id)
        assert (devices or None) == (ready["cuda_visible_devices"] or None)
        record_property(
            "devices", f"CUDA_VISIBLE_DEVICES is {'unset' if devices is None else repr(devices)}"
        )

    def test_the_countdown_in_the_sidebar(self, machine, client):
        jupyter = client.jupyter()

        wait_for(lambda: jupyter.status()["job"]["time_left"], "a time limit")
        job = jupyter.status()["job"]

        assert (job["scheduler"], job["id"]) == (machine.scheduler.name, client.ready()["job_id"])
        assert job["time_limit"] == client.ready()["time_limit"] == MINUTES * 60
        assert MINUTES * 30 < job["time_left"] < MINUTES * 60
        wait_for(lambda: jupyter.status()["job"]["time_left"] < job["time_left"], "it to fall")

    def test_shell(self, machine, client):
        ready, line = client.ready(), f"echo ${machine.dialect.id_variable}; exit 7"

        shell = machine.start("shell", ready["session"], "--", "sh", "-c", line).finish()

        assert (shell.status, shell.stdout) == (7, f"{ready['job_id']}\n"), str(shell)

    def test_list(self, machine, client):
        ready = client.ready()

        row = machine.row(ready["session"])

        assert (row["state"], row["job_id"], row["node"]) == (
            "running",
            ready["job_id"],
            ready["node"],
        )
        assert 0 < row["time_left"] < MINUTES * 60

    def test_logs_while_the_job_runs(self, machine, client):
        session = client.ready()["session"]
        client.jupyter().run("print('six times seven is', 6 * 7)")

        assert "ServerApp" in machine.start("logs", session).output()
        poll(
            lambda: "seven is 42" in machine.start("logs", session, "--cells").output(), "the cell"
        )

    def test_stop_leaves_no_job_process_or_secret(self, machine, client):
        heartbeats = start_heartbeats(machine, client)
        assert machine.secrets()

        stop(machine, client)

        await_silence(heartbeats)
        assert machine.row(client.ready()["session"])["reason"] == "stopped"


# ------------------------------------------------------------ waiting


def test_a_held_job_says_so_and_ctrl_c_cancels_it(machine):
    client = machine.connect(*machine.passing(machine.dialect.hold))
    queued = client.event("queued", lambda event: re.search("hold|held", event["reason"]))
    assert machine.row(queued["session"])["state"] == "queued"
    assert machine.live_jobs() == [queued["job_id"]]

    client.signal(signal.SIGINT)

    assert client.finish().status == 130
    machine.assert_nothing_left()


def test_a_job_in_a_full_queue_says_why_and_then_starts(machine, allowed, record_property):
    filling = allowed("--fill-with")
    blocker = machine.start("submit", *filling, "--json", "--", "sleep", MINUTES * 60)
    blocker.output()
    session = blocker.event("submitted")["session"]
    poll(lambda: machine.row(session)["state"] != "queued", "the first job", machine.patience)
    assert machine.row(session)["state"] == "running"

    given_up, client = machine.connect(*filling), machine.connect(*filling)
    queued = client.event("queued", lambda event: re.search("free|ahead|limit", event["reason"]))
    record_property("reason", queued["reason"])
    job_id = given_up.event("queued", lambda event: event["job_id"])["job_id"]
    given_up.signal(signal.SIGINT)
    assert given_up.finish().status == 130
    assert not machine.is_live(job_id)
    machine.start("stop", session).output()

    assert client.ready()["job_id"] == queued["job_id"]
    stop(machine, client)


@pytest.mark.parametrize("option", ["--gpus=999", "--cpus=9999", "--partition=no-such-queue"])
def test_a_request_that_can_never_run(machine, option, record_property):
    client = machine.connect(option)

    def warning():
        is_all_it_can_do = machine.dialect.queues_what_fits_no_node and '"queued"' in client.stdout
        return is_all_it_can_do and re.search("^Warning: .*never start", client.stderr, re.M)

    wait_for(lambda: client.status is not None or warning(), client)

    if client.status is None:
        client.signal(signal.SIGINT)
        assert client.finish().status == 130
        record_property("outcome", f"It waits. {warning()[0]}")
    else:
        client.failure()
        message = client.events()[-1]["message"]
        assert re.search("did not accept|can never", message), str(client)
        record_property("outcome", message)
    machine.assert_nothing_left()


# ------------------------------------------------------------ endings


def test_cancelling_from_outside(machine, record_property):
    client = machine.connect()
    heartbeats = start_heartbeats(machine, client)

    assert machine.cancel(client.ready()["job_id"]).status == 0

    # A site that keeps no history of jobs cannot say who ended one.
    assert ending(client) in ("cancelled", "killed")
    assert client.status == 1
    machine.assert_nothing_left()
    await_silence(heartbeats)
    record_property("reason", f"reported as {ending(client)}")


def test_release_in_the_sidebar_ends_the_job_and_its_next(machine):
    client = machine.connect()
    renew(machine, client.ready()["session"])
    assert len(machine.live_jobs()) == 2

    released = client.jupyter().request("POST", "jupyterlab-gpu/v1/release")

    assert released.status_code == 202, released.text
    assert ending(client) == "stopped"
    machine.assert_nothing_left()


def test_the_walltime(machine):
    client = machine.connect("--time", "1m")
    ready = client.ready()

    assert ending(client, ready["time_limit"]) == "time-limit"
    assert machine.row(ready["session"])["reason"] == "time-limit"
    machine.assert_nothing_left()


def test_the_server_going_down_is_unknown_and_never_ended(machine, allowed):
    def do(option):
        done = run(allowed(option))
        assert done.status == 0, f"{option} failed: {done.text}"

    allowed("--stop-server")
    client = machine.connect()
    session, jupyter = client.ready()["session"], client.jupyter()
    jupyter.run("kept = 42")
    machine.undo.callback(do, "--start-server")

    do("--stop-server")

    assert machine.row(session)["state"] == "unknown"
    assert jupyter.evaluate("kept") == 42
    assert jupyter.status()["job"]["time_left"] > 0
    do("--start-server")
    machine.undo.pop_all()
    poll(lambda: machine.row(session)["state"] != "unknown", "the server to be back")
    assert machine.row(session)["state"] == "running"
    assert jupyter.evaluate("kept") == 42
    assert "ended" not in [event["event"] for event in client.events()]
    stop(machine, client)


# ------------------------------------------------------------ renewing


def assert_it_goes_on(machine, client, job_id, after=0):
    first, second = client.ready(), client.ready(2, after)
    assert (second["url"], second["job_id"]) == (first["url"], job_id)
    found = f"kept, __import__('os').environ[{machine.dialect.id_variable!r}]"
    assert Notebook(client.jupyter(), "kept.ipynb").evaluate(found) == (42, job_id)
    poll(lambda: machine.live_jobs() == [job_id], "the first job to end")


def test_renew_carries_a_variable_past_the_walltime(machine):
    client = machine.connect("--time", "2m")
    first = client.ready()
    Notebook(client.jupyter(), "kept.ipynb").run("kept = 42")

    job_id = renew(machine, first["session"], "--time", f"{MINUTES}m")

    row = machine.row(first["session"])
    assert (row["job_id"], row["next_job_id"]) == (first["job_id"], job_id)
    assert_it_goes_on(machine, client, job_id, after=first["time_limit"])
    stop(machine, client)


def test_renew_now_carries_a_variable(machine):
    client = machine.connect()
    Notebook(client.jupyter(), "kept.ipynb").run("kept = 42")

    job_id = renew(machine, client.ready()["session"], "--now")

    assert_it_goes_on(machine, client, job_id)
    stop(machine, client)


# ------------------------------------------------------------ batch jobs


def test_submit_a_command_and_report_on_it(machine):
    line = f"echo job ${machine.dialect.id_variable} in $PWD"

    waited = machine.start("submit", "--name", "echo", "--wait", "--", "sh", "-c", line)
    output = waited.outlast_job().output()
    machine.assert_nothing_left()
    report = machine.start("report", "echo", "--json").json()

    assert f"job {report['job_id']} in {os.getcwd()}\n" in output
    assert (report["reason"], report["failure"]) == ("completed", None)
    assert report["time_limit"] == MINUTES * 60


def test_a_job_script_has_its_directives_output_files_and_exit_status(machine):
    output, errors, script = (machine.work / name for name in ("job.out", "job.err", "job.sh"))
    fields = {"name": "by-directive", "minutes": 7, "output": output.name, "errors": errors.name}
    directives = machine.dialect.directives.format(**fields)
    script.write_text(
        JOB_SCRIPT.format(directives=directives, variable=machine.dialect.id_variable)
    )
    # A site's usual request is not given to a script.
    usual = [f"--{key}={machine.settings[key]}" for key in USUAL if key in machine.settings]

    options = (*usual, *machine.passing(), "--name", "script", "--script", script)
    waited = machine.start("submit", *options, "--wait", "--", "a word").outlast_job()

    assert waited.status == 3, str(waited)
    machine.assert_nothing_left()
    report = machine.start("report", "script", "--json").json()
    assert (report["reason"], report["time_limit"]) == ("failed", 7 * 60)
    line = f"job {report['job_id']} got a word\n"
    wait_for(lambda: {output, errors} <= set(machine.work.iterdir()), "its output files")
    assert line in output.read_text()
    assert "a complaint\n" in errors.read_text()
    assert line in waited.stdout
    assert line in machine.start("logs", "script").output()
