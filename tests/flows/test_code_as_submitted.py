"""In a project, a batch job runs the code as it was submitted, and its results come back."""

import json
import re
import signal

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for

SITES = {
    "slurm": 'site = "grete"\nhost = "login"',
    "gridengine": 'site = "zrek"\nhost = "login"',
    "plain": 'site = "solo"',
}
# Each keeps a job in the queue, and then lets it go.
HOLDS = {
    "slurm": ("--scheduler-arg=--begin=now+1hour", "scontrol update job {} StartTime=now"),
    "gridengine": ("--scheduler-arg=-h", "qrls {}"),
}
AWAIT_GO = "until [ -e ~/go ]; do sleep 0.05; done"


class Study:
    """A project on the laptop, and its folder on the cluster."""

    def __init__(self, rig, site):
        self.rig, self.here, self.there = rig, rig.home("dev") / "study", rig.home() / "study"
        self.save("gpunb.toml", f'{SITES[site]}\nignore = ["data/"]\n')
        assert self.gpunb("trust").status == 0

    def save(self, name, text):
        (self.here / name).unlink(missing_ok=True)
        self.rig.write("dev", f"study/{name}", text)

    def start(self, *words, folder="."):
        return self.rig.start(*words, env=["-C", f"study/{folder}"])

    def gpunb(self, *words, folder="."):
        client = self.start(*words, folder=folder)
        wait_for(lambda: client.status is not None, client, 200)  # it may build an environment
        return client.finish()

    def submit(self, *words, folder="."):
        return self.gpunb("submit", "--json", *words, folder=folder).event("submitted")

    def await_end(self, job):
        self.rig.wait_for_file(self.rig.folder(job["session"]) / "ended.json")
        wait_for(lambda: not self.rig.jobs(), "the queue to be empty")

    def copies(self):
        return [path.name for path in self.there.glob(".gpunb/jobs/*")]


def notebook(source):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**cell, "source": source}]
    return json.dumps({"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells})


@pytest.mark.parametrize(
    ("site", "directives", "back"),
    [
        ("slurm", "#SBATCH -o logs/%j.out", "SLURM_SUBMIT_DIR"),
        ("gridengine", "#$ -l k20 -cwd -j y -o logs/$JOB_ID.out", "SGE_O_WORKDIR"),
    ],
    ids=["slurm", "gridengine"],
)
@pytest.mark.thorough(after=1)
def test_edit_submit_edit_submit_runs_two_versions_of_a_script(rig, site, directives, back):
    study, (hold, release) = Study(rig, site), HOLDS[site]
    study.save("exp/logs/.keep", "")
    study.save("exp/run/job.sh", f'#!/bin/sh\n{directives}\ncd "${back}"\nsh ../é.sh | tee said\n')
    jobs = []
    for version in ("one", "two"):
        study.save("é.sh", f"echo {version} $(cat ../data/x) $(ls ..)")
        jobs.append(study.submit(hold, "--script", "run/job.sh", folder="exp"))
    study.save("é.sh", "echo three")
    study.save("later.py", "")
    assert study.gpunb("push").status == 0
    rig.write("alice", "study/data/x", "x")

    for job in jobs:
        rig.on("login", release.format(job["job_id"]))
        rig.wait_for_file(rig.folder(job["session"]) / "ended.json")
    study.await_end(jobs[-1])

    assert (study.copies(), (study.there / "é.sh").read_text()) == ([], "echo three")
    pulled, earlier = study.gpunb("pull"), f"exp/said.before-{jobs[1]['session']}"
    one, two = (f"{version} x data exp gpunb.toml é.sh\n" for version in ("one", "two"))
    outputs = [*(f"exp/logs/{job['job_id']}.out" for job in jobs), earlier, "exp/said"]
    texts = [sorted((study.here / name).read_text().split()) for name in outputs]
    assert texts == [sorted(text.split()) for text in (one, two, one, two)]
    assert earlier in pulled.stderr


@pytest.mark.thorough
def test_a_running_job_keeps_its_code_shows_its_log_and_is_settled_after_a_kill(rig):
    study = Study(rig, "plain")
    study.save("word", "one")
    job = study.submit("--", "sh", "-c", f"echo 0 >log; {AWAIT_GO}; cat word >>log; sleep 600")
    study.save("word", "two")
    assert study.gpunb("submit", "--wait", "--", "cat", "word").stdout.endswith("two")
    rig.wait_for_file(study.there / "log")
    rig.write("alice", "go", "")
    rig.wait_for_file(study.there / "log", lambda text: text == "0\none")

    # A stopped supervisor returns no more results.
    rig.kill(r"payload/\w+ $", signal.SIGSTOP)
    (copy,) = study.there.glob(".gpunb/jobs/*/study")
    rig.on("solo", f"echo last >/home/alice/{copy.relative_to(rig.home())}/result", "alice")
    assert rig.kill(r"payload/\w+ $")
    rig.wait_for_file(rig.folder(job["session"]) / "launcher.exit")

    assert study.gpunb("pull").status == 0
    assert ((study.here / "result").read_text(), study.copies()) == ("last\n", [])


@pytest.mark.thorough
@pytest.mark.parametrize("site", ["slurm", "gridengine"])
def test_a_notebook_and_a_command_run_as_submitted_and_a_cancelled_job_leaves_nothing(rig, site):
    study, (hold, release) = Study(rig, site), HOLDS[site]
    study.save("nb/word.py", "WORD = 'one'")
    study.save("nb/a.ipynb", notebook("import word; print(word.WORD); open('r', 'w').close()"))
    jobs = [
        study.submit(hold, "--", "nb/a.ipynb"),
        study.submit(hold, "--", "sh", "-c", f"cp word.py seen; {AWAIT_GO}", folder="nb"),
    ]
    cancelled = study.submit(hold, "--", "true")
    rig.on("login", f"{'scancel' if site == 'slurm' else 'qdel'} {cancelled['job_id']}")
    wait_for(lambda: len(rig.jobs()) == 2, "the job to go")
    study.save("nb/word.py", "WORD = 'two'")
    study.save("nb/a.ipynb", notebook("print('edited')"))
    assert study.gpunb("push").status == 0

    for job in jobs:
        rig.on("login", release.format(job["job_id"]))
    rig.wait_for_file(study.there / "nb/seen")
    inside = study.gpunb("shell", jobs[1]["session"], "--", "cat", "nb/word.py")
    rig.write("alice", "go", "")
    study.await_end(jobs[0])

    assert (inside.stdout, study.gpunb("pull").status, study.copies()) == ("WORD = 'one'", 0, [])
    ran = json.loads((study.here / f"nb/a.{jobs[0]['session']}.ipynb").read_text())
    assert ran["cells"][0]["outputs"][0]["text"] == ["one\n"]
    assert (study.here / "nb/seen").read_text() == "WORD = 'one'"
    assert (study.here / "nb/r").exists()


@pytest.mark.thorough
def test_nothing_is_queued_or_left_by_a_dry_run_a_refusal_or_a_conflict(rig):
    study = Study(rig, "slurm")
    study.save("job.sh", "cd ~/study\n")
    study.save("a.ipynb", notebook("1"))
    for work in (("--", "true"), ("--script", "job.sh"), ("--", "a.ipynb")):
        shown = study.gpunb("submit", "--dry-run", *work)
        assert (shown.status, "study/.gpunb/jobs/" in shown.stdout) == (0, True)
    assert not study.there.exists()

    refused = study.gpunb("submit", "--partition", "nope", "--script", "job.sh")
    assert (refused.status != 0, study.copies()) == (True, [])
    held = study.gpunb("submit", "--wait", "--script", "job.sh")
    assert "~/study is outside the job's copy" in held.stderr

    rig.write("alice", "study/job.sh", "# there\n")
    study.save("job.sh", "# here\n")
    done = study.gpunb("submit", "--", "true")
    assert (done.status, "No job was submitted" in done.stderr) == (1, True)
    assert (rig.jobs(), study.copies()) == ([], [])


@pytest.mark.thorough
def test_a_job_that_is_killed_under_wait_is_settled_and_can_be_run_again(rig):
    study = Study(rig, "gridengine")
    study.save("exp/a", "")
    work = ("sh", "-c", "ln -s a latest; echo begun; sleep 600")
    waiting = study.start("submit", "--wait", "--", *work, folder="exp")
    wait_for(lambda: "begun" in waiting.stdout, waiting)

    rig.on("login", "qdel -u alice")

    assert (waiting.finish().status, study.copies()) == (1, [])
    assert (study.there / "exp/latest").is_symlink()
    assert re.search(r"again: gpunb submit .*sleep 600", waiting.stderr + waiting.stdout)
    assert "again: cd /home/dev/study/exp && gpunb submit" in study.gpunb("shell").stderr


@pytest.mark.thorough
def test_a_container_and_python_3_6_reach_a_project_with_an_odd_name(rig):
    study = Study(rig, "plain")
    rig.write("alice", "é a/data/x", "x")
    study.save("ü.txt", "u")
    options = (*rig.container(SOFTWARE / "jupyter"), "--dir", "~/é a")
    study.save("gpunb.toml", f'site = "solo"\npython = "{SOFTWARE}/python36/bin/python"\n')
    assert study.gpunb("trust").status == 0

    done = study.gpunb("submit", *options, "--wait", "--", "sh", "-c", "cat data/x ü.txt >ö")

    assert (done.status, (rig.home() / "é a/ö").read_text()) == (0, "xu")


@pytest.mark.thorough
def test_a_project_that_is_used_where_it_lies_is_not_copied_and_says_so(rig):
    study = Study(rig, "plain")
    study.save("exp/a", "")

    done = study.gpunb("submit", "local", "--wait", "--", "pwd", folder="exp")

    assert (done.stdout, "sees later edits" in done.stderr) == ("/home/dev/study/exp\n", True)
    assert not (study.here / ".gpunb").exists()


@pytest.mark.thorough
@pytest.mark.parametrize("how", ["requirements", "a .pth file", "a finder", "PYTHONPATH"])
def test_the_projects_package_is_imported_from_the_copy(rig, how):
    study, (hold, release) = Study(rig, "slurm"), HOLDS["slurm"]
    study.save("src/lab/__init__.py", "print('one')")
    packages = "venv/lib/python3*/site-packages"
    options, set_up = ("--venv", "~/venv"), f"python3 -m venv --without-pip venv; cd {packages}"
    if how == "requirements":
        study.save("pyproject.toml", '[project]\nname = "lab"\nversion = "1"\n')
        study.save("gpunb.toml", 'site = "login"\nrequirements = "pyproject.toml"\n')
        assert study.gpunb("trust").status == 0
        rig.use_local_wheels()
        options = ()
    elif how == "a .pth file":
        rig.on("login", f"{set_up}; echo ~/study/src >lab.pth", "alice")
    elif how == "a finder":
        mapping = "MAPPING: dict[str, str] = {'lab': '/home/alice/study/src/lab'}"
        rig.on("login", f'{set_up}; echo "{mapping}" >__editable___lab_1_finder.py', "alice")
    else:
        options = ("--pre", "export PYTHONPATH=~/study/src")
    job = study.submit(hold, *options, "--", "python3", "-c", "import lab")
    study.save("src/lab/__init__.py", "print('two')")
    assert study.gpunb("push").status == 0

    rig.on("login", release.format(job["job_id"]))
    study.await_end(job)

    assert (rig.folder(job["session"]) / "log").read_text() == "one\n"


@pytest.mark.thorough
def test_a_chain_of_jobs_on_a_home_folder_that_shows_files_late(rig):
    rig.delay_home()
    study = Study(rig, "slurm")
    step = ("--", "sh", "-c", "echo step >>steps")
    first = study.submit(HOLDS["slurm"][0], *step)
    second = study.submit(f"--scheduler-arg=--dependency=afterok:{first['job_id']}", *step)

    rig.on("login", HOLDS["slurm"][1].format(first["job_id"]))
    study.await_end(second)

    results = {path.name: path.read_text() for path in study.there.glob("steps*")}
    assert (results, study.copies()) == ({"steps": "step\nstep\n"}, [])
