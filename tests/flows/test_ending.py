"""Every way in which a ready session ends, or is left running."""

import signal

import pytest

from tests.waiting import wait_for

# A kernel that cannot notice that its server has gone, with a child that has left its session.
BUSY = """
import subprocess, sys
subprocess.run(["setsid", "-f", "sleep", "600"])
print("busy", flush=True)
import time; time.sleep(0.3)
sum(range(10 ** 12))
"""


def ending(client):
    return client.finish().events()[-1]["reason"], client.status


@pytest.mark.parametrize("site", [("grete", "--host", "login"), ("zrek", "--host", "login")])
@pytest.mark.thorough(after=1)
def test_shutting_jupyter_down_ends_the_job(rig, site):
    client = rig.connect(*site)

    assert rig.jupyter(client).request("POST", "api/shutdown").ok

    assert ending(client) == ("shutdown", 0)
    assert rig.jobs() == []


@pytest.mark.parametrize("site", [("zrek", "--host", "login"), ("solo",)])
@pytest.mark.thorough(after=1)
def test_stop_ends_a_busy_kernel_and_tells_the_attached_client(rig, site):
    client = rig.connect(*site)
    rig.jupyter(client).run(BUSY, until="busy\n")

    assert rig.gpunb("stop", *site).status == 0

    assert not [line for _, line in rig.processes() if "ipykernel" in line or "sleep 600" in line]
    assert rig.jobs() == []
    assert ending(client) == ("stopped", 0)
    assert "had already ended" in rig.gpunb("stop", *site).stdout


@pytest.mark.parametrize(
    ("site", "number"),
    [
        (("grete", "--host", "login", "--mig"), signal.SIGKILL),
        (("zrek", "--host", "login"), signal.SIGHUP),
        (("local",), signal.SIGTERM),
    ],
    ids=["srun-killed", "qrsh-hangup", "local-terminated"],
)
@pytest.mark.thorough(after=1)
def test_the_same_connect_finds_a_session_that_was_left_running(rig, site, number):
    first = rig.connect(*site)
    rig.jupyter(first).run("answer = 42")
    ready, jobs = first.event("ready"), rig.jobs()
    first.signal(number)
    first.finish()

    assert [(s["session"], s["job_id"], s["state"], s["node"]) for s in rig.sessions()] == [
        (ready["session"], ready["job_id"], "running", ready["node"])
    ]
    second = rig.connect(*site)
    assert second.event("ready")["url"] == ready["url"]
    assert rig.jupyter(second).evaluate("answer") == 42
    assert rig.jobs() == jobs

    second.signal(signal.SIGINT)  # it did not start the session, so it only detaches
    assert second.finish().status == 0
    assert rig.sessions()[0]["state"] == "running"
    assert rig.gpunb("stop", site[0], ready["session"], *site[1:]).status == 0
    assert [(s["state"], s["reason"]) for s in rig.sessions()] == [("ended", "stopped")]
    assert rig.sessions() == []  # this computer has no more reason to look there


@pytest.mark.thorough
def test_under_nohup_a_hangup_changes_nothing(rig):
    client = rig.start("connect", "solo", "--json", "--no-browser", env=["nohup"])
    client.event("ready")

    client.signal(signal.SIGHUP)

    assert rig.gpunb("stop", "solo").status == 0
    assert client.event("ended")["reason"] == "stopped"  # it was still attached


@pytest.mark.each_slurm
def test_slurms_cancellation_is_named(rig):
    client = rig.connect("login")

    rig.on("login", f"scancel {client.event('ready')['job_id']}")

    assert ending(client) == ("cancelled", 1)


@pytest.mark.each_slurm
def test_slurms_preemption_is_named(rig):
    client = rig.connect("login", "-p", "scavenge")
    client.event("ready")

    rig.take_all_a100s()

    assert ending(client) == ("preempted", 1)


@pytest.mark.long
@pytest.mark.each_slurm
def test_the_time_limit_is_named_on_both_schedulers(rig):
    slurm = rig.connect("login", "--time", "10m")
    ready = slurm.event("ready")
    assert ready["time_limit"] == 600
    grid_engine = rig.connect("zrek", "--host", "login", "--time", "40s")
    assert grid_engine.event("ready")["time_limit"] == 40

    rig.on("login", f"scontrol update job={ready['job_id']} EndTime=now+2")

    assert ending(slurm) == ending(grid_engine) == ("time-limit", 1)


@pytest.mark.thorough
def test_a_queues_own_time_limit_is_shown(rig):
    rig.on("login", "qconf -rattr queue h_rt 12:00:00 gpu.q")
    rig.undo.callback(rig.on, "login", "qconf -rattr queue h_rt INFINITY gpu.q")

    assert rig.connect("zrek", "--host", "login").event("ready")["time_limit"] == 12 * 3600


def test_qdel_gives_no_warning_and_still_nothing_is_left(rig):
    client = rig.connect("zrek", "--host", "login", "--launch", "qsub")
    rig.jupyter(client).run(BUSY, until="busy\n")

    rig.on("login", f"qdel {client.event('ready')['job_id']}")

    assert ending(client) == ("killed", 1)
    assert "cancelled it outside gpunb" in client.events()[-1]["message"]


def test_a_crash_of_jupyter_ends_the_job(rig):
    client = rig.connect("login")
    client.event("ready")

    assert rig.kill("bin/jupyter-lab")

    assert ending(client) == ("failed", 1)
    assert "Jupyter died with status 137" in client.events()[-1]["message"]


@pytest.mark.thorough
def test_a_machine_that_shares_the_home_folder_leaves_the_others_sessions_alone(rig):
    on_slurm, plain = rig.connect("login"), rig.connect("solo")
    slurm_id, plain_id = (client.event("ready")["session"] for client in (on_slurm, plain))

    assert [s["session"] for s in rig.sessions("login")] == [slurm_id]
    assert [s["session"] for s in rig.sessions("solo")] == [plain_id]
    assert rig.gpunb("stop", "login", plain_id).status == 1
    assert rig.jupyter(plain).where()[0] == "solo"


@pytest.mark.parametrize("site", ["grete", "zrek"])
@pytest.mark.thorough
def test_a_job_that_the_listing_leaves_out_has_not_ended(rig, site):
    client = rig.connect(site, "--host", "login")
    job = client.event("ready")["job_id"]
    if site == "grete":
        rig.on("login", f"scontrol update job={job} name=thesis", "alice")
    else:
        rig.write("alice", ".sge_qstat", "-q *@kaiju1\n")

    assert [(s["job_id"], s["state"]) for s in rig.sessions()] == [(job, "running")]
    assert rig.jupyter(client).where()[0] == "besso"


@pytest.mark.thorough
def test_a_laptop_that_changes_its_name_still_finds_its_local_session(rig):
    session = rig.connect("local").event("ready")["session"]
    rig.undo.callback(rig.on, "laptop", "hostname laptop")

    rig.on("laptop", "hostname cafe-wifi")

    assert rig.gpunb("stop", "local").stdout == f"Stopped {session}. Its job has ended.\n"


@pytest.mark.long
@pytest.mark.thorough
def test_a_job_whose_folder_is_deleted_ends_once_nobody_is_attached(rig):
    client = rig.connect("login")
    client.event("ready")
    client.signal(signal.SIGTERM)
    client.finish()

    rig.on("login", "rm -r .gpunb", "alice")

    wait_for(lambda: not rig.jobs(), "the job to end by itself")


@pytest.mark.thorough
def test_a_signal_ends_the_wait_for_a_stop_over_a_dead_link(rig):
    client = rig.connect("login")
    session = client.event("ready")["session"]
    rig.cut_link()

    wait_for(lambda: client.signal(signal.SIGINT) or client.status is not None, "it to give up")

    # Its status depends on whether our last signal lands as Python exits.
    assert client.finish().status in (1, -signal.SIGINT)
    assert f"The job may still be there: gpunb stop {session}" in client.stderr
    rig.undo.close()
    rig.kill("^ssh")
    assert rig.gpunb("stop", "login").status == 0
