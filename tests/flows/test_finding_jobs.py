"""A session's job is found whatever it is called, and after the queue has forgotten it."""

import os
import re
import signal
import time

import pytest

from tests.waiting import wait_for

SLURM = ("login", "-G", 0)
GRID_ENGINE = ("login", "--scheduler", "gridengine", "-G", 0)


def listed(rig):
    return {row["session"]: row for row in rig.sessions("login")}


def forget_ended_jobs(rig):
    """As Slurm's controller answers once MinJobAge has passed."""
    rig.wrap("squeue", "true")
    rig.wrap("scontrol", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1")


def submit_script(rig, site, name):
    done = rig.gpunb("submit", *site, "--json", "--script", name)
    assert done.status == 0, done
    return done.events()[0]


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("site", "directive", "launcher", "rename", "ids"),
    [
        (SLURM, "#SBATCH -H -J train", "sbatch", "scontrol update job={} name=x", "squeue -ho %i"),
        (GRID_ENGINE, "#$ -h -N train", "qsub", "qalter -N x {}", "qstat | awk 'NR>2 {print $1}'"),
    ],
    ids=["slurm", "gridengine"],
)
def test_jobs_that_share_a_name_are_told_apart(rig, site, directive, launcher, rename, ids):
    rig.write("alice", "train.sh", f"#!/bin/bash\n{directive}\ntrue\n")
    by_hand = re.search(r"\d+", rig.on("login", f"{launcher} train.sh", "alice"))[0]
    first = submit_script(rig, site, "train.sh")
    misleading = f"Submitted batch job {by_hand}; Your job {by_hand}"
    rig.wrap(launcher, f'"$real" "$@" >/dev/null; echo "{misleading}"')
    second = submit_script(rig, site, "train.sh")
    rig.on("login", rename.format(second["job_id"]), "alice")

    assert len({by_hand, first["job_id"], second["job_id"]}) == 3
    assert {id: (row["job_id"], row["state"]) for id, row in listed(rig).items()} == {
        each["session"]: (each["job_id"], "queued") for each in (first, second)
    }
    assert rig.gpunb("stop", "login", second["session"]).status == 0
    assert set(rig.on("login", ids, "alice").split()) == {by_hand, first["job_id"]}
    assert rig.gpunb("stop", "login").status == 0
    assert rig.on("login", ids, "alice").split() == [by_hand]


@pytest.mark.thorough
@pytest.mark.each_slurm
def test_a_copy_of_the_script_is_found_and_the_first_release_leaves_it_alone(rig, released):
    rig.write("alice", "train.sh", "#!/bin/bash\n#SBATCH -H -J train\ntrue\n")
    rig.wrap("sbatch", '[[ -f ${!#} ]] || exec "$real" "$@"; "$real" "${@:1:$#-1}" <"${!#}"')
    session = submit_script(rig, SLURM, "train.sh")["session"]

    assert released("list", "login").finish().status == 0
    assert rig.on("login", "squeue -h -o '%j %o'") == "train (null)"
    assert listed(rig)[session]["state"] == "queued"
    assert rig.gpunb("stop", "login").status == 0
    assert rig.on("login", "squeue -h") == ""


@pytest.mark.thorough
@pytest.mark.each_slurm
def test_accounting_says_how_jobs_ended_that_the_queue_has_forgotten(rig):
    def submit(*options):
        return rig.gpunb("submit", *SLURM, "--json", *options, "--", "sleep", 600).events()[0]

    late, cancelled = submit("-t", "1h"), submit("--scheduler-arg=--hold")
    rig.wait_for_file(rig.folder(late["session"]) / "started.json")
    rig.on("login", f"scontrol update job={late['job_id']} EndTime=now+1")
    rig.on("login", f"scancel {cancelled['job_id']}")
    states = f"sacct -nX -u alice -o State%20 -j {late['job_id']},{cancelled['job_id']}"
    wait_for(lambda: {"TIMEOUT", "CANCELLED"} <= set(rig.on("login", states).split()), "sacct")
    forget_ended_jobs(rig)
    rig.wrap("sacct", 'echo asked >>~/asked; echo Welcome; exec "$real" "$@"')

    for _ in ("from accounting", "from the closed records"):
        reasons = {session: row["reason"] for session, row in listed(rig).items()}
        assert reasons == {late["session"]: "time-limit", cancelled["session"]: "cancelled"}
    assert (rig.home() / "asked").read_text() == "asked\n"


@pytest.mark.thorough
@pytest.mark.variant("no-accounting")
def test_with_no_accounting_a_forgotten_job_has_no_reason_and_doctor_says_why(rig):
    job = rig.gpunb("submit", *SLURM, "--json", "--", "sleep", 600).event("submitted")
    rig.wait_for_file(rig.folder(job["session"]) / "started.json")
    rig.on("login", f"scancel {job['job_id']}")
    wait_for(lambda: not rig.jobs(), "the job to end")

    assert "forgets why" in rig.gpunb("doctor", "login").stdout
    forget_ended_jobs(rig)
    assert listed(rig)[job["session"]]["reason"] == "killed"


@pytest.mark.thorough
def test_a_shelved_record_of_the_first_release_is_still_found_by_both(rig, released):
    work = ("--name", "thesis", "--wait", "--json", "--", "echo", "forty-two")
    session = released("submit", *SLURM, *work).finish().events()[0]["session"]
    assert listed(rig)[session]["reason"] == "completed"
    os.utime(rig.folder(session) / "closed.json", (0, time.time() - 2 * 86400))

    assert listed(rig) == {}

    assert rig.folder(session).stat().st_mode & 0o7777 == 0o1700
    for start in (rig.start, released):
        assert start("logs", "login", "thesis").finish().stdout.endswith("forty-two\n")


def test_waiting_runs_the_login_profile_no_further_and_shows_none_of_its_secrets(rig):
    profile = "echo ran >>~/runs; export KEY=$(rev <<<terces-pot); f() { :; }; export -f f\n"
    rig.write("alice", ".profile", profile)
    rig.wrap("squeue", 'f && [[ $KEY == top-* ]] && echo asked >>~/asked && exec "$real" "$@"')
    options = ("-p", "whole", "--scheduler-arg=--hold", "--scheduler-arg=--nodes=2")
    client = rig.connect(*SLURM, *options, "-v")

    client.event("queued", lambda event: "on hold" in event["reason"])
    rig.wait_for_file(rig.home() / "asked", lambda text: text.count("asked") >= 3)

    assert (rig.home() / "runs").read_text() == "ran\n" * 2  # to look around, and to submit
    assert " 2 nodes " in rig.gpunb("list", "login").stdout
    client.signal(signal.SIGINT)
    assert (client.finish().status, (rig.home() / "runs").read_text()) == (130, "ran\n" * 3)
    assert "top-secret" not in client.stderr + client.stdout
    assert rig.files_holding("top-secret") == []


@pytest.mark.thorough
def test_a_job_that_exports_the_environment_does_not_have_it_shown(rig):
    rig.write("alice", ".profile", "export KEY=$(rev <<<terces-pot)\n")
    options = ("--launch", "qsub", "--scheduler-arg=-V", "--scheduler-arg=-h")
    client = rig.connect(*GRID_ENGINE, *options, "-v")

    client.event("queued", lambda event: "on hold" in event["reason"])

    assert "qstat -j" in client.stderr
    assert "top-secret" not in client.stderr


@pytest.mark.thorough
def test_a_running_session_whose_files_are_damaged_says_so_and_stops(rig):
    first = rig.connect("login")
    folder = rig.folder(first.event("ready")["session"])
    first.signal(signal.SIGTERM)
    first.finish()

    for name in ("key.pem", "token", "ready.json"):
        (folder / name).write_text((folder / name).read_text()[:30])
        assert f"{name} is damaged" in rig.connect("login").failure()
    (folder / "session.json").write_text("")

    assert rig.gpunb("stop", "login").status == 0
    wait_for(lambda: not rig.jobs(), "the job to go")
