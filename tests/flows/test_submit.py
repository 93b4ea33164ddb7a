"""Batch jobs: commands, notebooks, and users' own job scripts."""

import json
import signal

import pytest

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import ZREK
from tests.waiting import wait_for


def write_notebook(rig, name, *sources):
    old = [{"output_type": "stream", "name": "stdout", "text": "stale"}]
    cell = {"cell_type": "code", "metadata": {}, "outputs": old, "execution_count": 1}
    cells = [{**cell, "source": source} for source in sources]
    text = json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})
    rig.write("alice", name, text)
    return text


@pytest.mark.parametrize(
    ("site", "where"),
    [
        (("grete", "--host", "login", "--mig"), "kaiju1 0"),
        ((*ZREK, "--k20duo"), "kaiju1 0,1"),
        (("solo", "--devices", "2"), "solo 2"),
    ],
    ids=["slurm", "gridengine", "plain"],
)
def test_wait_shows_a_commands_output_and_exits_with_its_status(rig, site, where):
    script = 'echo "$(uname -n) $CUDA_VISIBLE_DEVICES $PWD $0"; exit 100'

    done = rig.gpunb("submit", *site, "--dir", "/tmp", "--wait", "--", "sh", "-c", script, "$(é) '")

    assert (done.status, done.stdout) == (100, f"{where} /tmp $(é) '\n")
    job = rig.sessions(*site[: 3 if "--host" in site else 1])[-1]
    assert (job["kind"], job["reason"], job["exit_status"]) == ("batch", "failed", 100)


def test_logs_follow_a_job_through_a_lost_connection_and_stop_lets_it_save(rig):
    program = """if True:
        import os, signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: (time.sleep(2), print("saved"), sys.exit()))
        print("one")
        while not os.path.exists("go"): time.sleep(0.05)
        print("two"); time.sleep(600)"""
    in_a_shell = ("sh", "-c", 'python -c "$0"; echo never', program)
    waiting = rig.start("submit", *ZREK, "--json", "--wait", "--", *in_a_shell)
    wait_for(lambda: "one\n" in waiting.stderr, waiting)
    waiting.signal(signal.SIGINT)
    assert (waiting.finish().status, rig.sessions()[-1]["state"]) == (130, "running")

    logs = rig.start("logs", *ZREK, "-f")
    wait_for(lambda: "one\n" in logs.stdout, logs)
    assert rig.gpunb("shell", *ZREK, "--", "pgrep", "-f", "SIGTERM").status == 0
    assert rig.kill_ssh()
    rig.write("alice", "go", "")
    wait_for(lambda: "two\n" in logs.stdout, logs)
    assert rig.gpunb("stop", *ZREK).status == 0

    assert logs.finish().stdout.endswith("submitted\none\ntwo\nsaved\n")
    assert (logs.status, rig.sessions(*ZREK)[-1]["reason"]) == (0, "stopped")


@pytest.mark.parametrize(("site", "python"), [(("login",), "jupyter"), (ZREK, "python36")])
@pytest.mark.thorough(after=1)
def test_a_notebook_runs_into_a_copy_that_keeps_what_came_before_an_error(rig, site, python):
    first = "import os, sys; print(sys.prefix, os.getcwd())\n%gputime -n 1 -r 1 pass"
    original = write_notebook(rig, "my work/a.ipynb", first, "1 / 0", "print('never')")

    done = rig.gpunb("submit", *site, "--wait", "--", "my work/a.ipynb")

    assert (done.status, "ZeroDivisionError" in done.stdout) == (1, True)
    assert (rig.home() / "my work/a.ipynb").read_text() == original
    copy = rig.home() / f"my work/a.{rig.sessions(*site)[-1]['session']}.ipynb"
    ran, failed, unreached = (cell["outputs"] for cell in json.loads(copy.read_text())["cells"])
    assert ran[0]["text"][0] == f"{SOFTWARE}/{python} /home/alice/my work\n"
    assert (failed[0]["ename"], unreached) == ("ZeroDivisionError", [])
    assert rig.gpunb("submit", *site, "--", "nope.ipynb").status == 2


@pytest.mark.thorough
def test_a_notebook_that_is_stopped_keeps_its_output_so_far(rig):
    write_notebook(rig, "a.ipynb", "import time; print('so far', flush=True); time.sleep(600)")
    waiting = rig.start("submit", "solo", "--wait", "--", "a.ipynb")
    wait_for(lambda: "so far" in waiting.stdout, waiting)

    assert rig.gpunb("stop", "solo").status == 0

    assert waiting.finish().status == 1
    (copy,) = rig.home().glob("a.*.ipynb")
    assert json.loads(copy.read_text())["cells"][0]["outputs"][0]["text"] == ["so far\n"]


def test_a_slurm_script_keeps_its_directives_its_folder_and_its_output_file(rig):
    rig.write("alice", ".profile", "unset BASH_ENV\n")  # so `module` is an exported function alone
    directives = (
        "#SBATCH -o out.%j\n#SBATCH -p grete:interactive -G 1g.10gb:2  # not the preset's\n"
    )
    body = 'module load jupyterlab && srun echo "$SLURM_SUBMIT_DIR $PWD $1 $(uname -n)"\n'
    rig.write("alice", "run/job.slurm", f"#!/bin/bash\n{directives}{body}".replace("\n", "\r\n"))

    done = rig.gpunb(
        "submit", "grete", "--host", "login", "--script", "run/job.slurm", "--wait", "--", "a b"
    )

    expected = "/home/alice/run /home/alice/run a b kaiju1\n"
    assert (done.status, done.stdout) == (0, expected)
    job = rig.sessions("login")[-1]
    assert (rig.home() / f"run/out.{job['job_id']}").read_text() == expected
    assert job["reason"] == "completed"
    assert "does not use" in rig.gpunb("submit", *ZREK, "--script", "run/job.slurm").stderr


def test_a_grid_engine_script_may_come_from_this_computer(rig):
    directives = "#$ -S /bin/tcsh\n#$ -cwd # here\n#$ -V\n#$ -l k20\n"
    rig.write("dev", "job", f'{directives}echo "`uname -n` $?tcsh `which python`"\nexit 4\n')

    done = rig.gpunb("submit", *ZREK, "--script", "job", "--wait")

    assert (done.status, done.stdout) == (4, f"kaiju1 1 {SOFTWARE}/python36/bin/python\n")
    assert "or on this computer" in rig.gpunb("submit", *ZREK, "--script", "nope").stderr


def test_an_environment_that_fails_is_not_given_as_the_commands_exit_status(rig):
    done = rig.gpunb("submit", "login", "-m", "nope", "--wait", "--", "true")

    assert (done.status, "The module nope could not be loaded" in done.stderr) == (1, True)
    assert rig.sessions("login")[-1]["exit_status"] is None


def test_wait_gives_up_on_a_job_that_turns_out_never_to_start(rig):
    rig.write("alice", "job", "#$ -l k20 -o /nope/out\ntrue\n")

    done = rig.gpunb("submit", *ZREK, "--script", "job", "--wait")

    assert (done.status, "can never start" in done.stderr, rig.jobs()) == (1, True, [])


def test_a_script_runs_on_a_plain_server_and_a_closed_pipe_ends_logs(rig):
    rig.write("alice", "job", "while sleep 0.1; do echo tick; done\n")
    assert rig.gpunb("submit", "solo", "--script", "job").status == 0

    assert rig.on("laptop", "bin/gpunb logs solo -f | head -n 1", "dev") == "tick"
    assert rig.gpunb("stop", "solo").status == 0
