"""Jobs that are rejected, that wait, and that can never start."""

import re
import signal

import pytest


@pytest.mark.parametrize(
    ("arguments", "words", "offer"),
    [
        (("grete", "-p", "nope"), "Invalid partition name", "--partition grete:shared"),
        (("grete", "-G", "V100"), "node configuration is not available", "--gpus up to A100:4"),
        (("grete", "--mig-20gb"), "srun: error", "--gpus up to 1g.10gb:2"),
        (("grete", "-p", "funded", "-A", "art"), "funded allows physics", "--account physics"),
        (("zrek", "--gres", "k80"), 'unknown resource "k80"', "k20duo_p2p, k40"),
        (
            ("zrek", "-p", "nope.q", "--launch", "qsub"),
            'unknown queue "nope.q"',
            "--partition gpu.q",
        ),
        (("zrek", "--gres", "k40,k20"), "no suitable queues", "--gres k20"),
    ],
)
@pytest.mark.thorough(after=2)
@pytest.mark.each_slurm
def test_a_rejection_has_the_schedulers_words_and_what_exists(rig, arguments, words, offer):
    said = rig.connect(*arguments, "--host", "login").failure()

    if "funded" in arguments and rig.slurm_version >= (24, 11):  # which gives no sentence for it
        words = "closed to its account"
    assert words in said
    assert offer in said
    assert rig.jobs() == []


@pytest.mark.each_slurm
def test_a_queued_job_shows_why_and_when_and_then_starts(rig):
    blocker = rig.take_all_a100s()
    client = rig.connect("grete", "--host", "login")

    # Slurm sets the estimate and the reason in separate passes.
    queued = client.event("queued", lambda e: e["starts_in"] and "Resources" in e["reason"])
    assert queued["reason"] == "waiting for GPUs or cores to come free (Resources)"
    assert 3000 < queued["starts_in"] <= 3660
    assert "come free" in rig.gpunb("list").stdout
    rig.on("login", f"scancel {blocker}")

    assert client.event("ready")["job_id"] == queued["job_id"]


@pytest.mark.thorough
def test_a_jupyter_that_is_slow_to_import_is_waited_for(rig):
    slow = "import os, time\nwhile not os.path.exists('/home/alice/go'): time.sleep(0.05)\n"
    rig.write("alice", ".jupyter/jupyter_server_config.py", slow)
    rig.wrap("squeue", '"$real" "$@" | tee -a ~/answers')
    client = rig.connect("grete", "--host", "login")

    client.event("starting", lambda event: event["step"] == "waiting for Jupyter")
    rig.wait_for_file(rig.home() / "answers", lambda text: text.count("RUNNING") >= 3)
    rig.write("alice", "go", "")

    assert client.event("ready")["node"] == "besso"


@pytest.mark.each_slurm
def test_a_job_over_the_partitions_time_limit_is_cancelled(rig):
    said = rig.connect("grete", "--host", "login", "--time", "3d").failure()

    assert re.search("can never start: it asks for more time .*than the partition allows", said)
    assert "--time 2-00:00:00" in said
    assert rig.jobs() == []
    assert "can never start" in rig.gpunb("list", "login").stdout


def test_a_job_in_grid_engines_error_state_is_deleted(rig):
    no_input = ("--scheduler-arg=-i", "--scheduler-arg=/nope/x")

    said = rig.connect("zrek", "--host", "login", "--launch", "qsub", *no_input).failure()

    assert "can never start: it is in the error state Eqw" in said
    assert "/nope/x" in said
    assert rig.jobs() == []


@pytest.mark.parametrize(
    ("launch", "number"),
    [
        ("sbatch", signal.SIGINT),
        ("srun", signal.SIGTERM),
        ("qrsh", signal.SIGHUP),
        ("qsub", signal.SIGINT),
    ],
)
def test_a_signal_while_queued_cancels(rig, launch, number):
    site = "zrek" if launch.startswith("q") else "grete"
    if site == "zrek":
        rig.on("login", "qmod -d gpu.q")
        rig.undo.callback(rig.on, "login", "qmod -e gpu.q")
    else:
        rig.take_all_a100s()
    client = rig.connect(site, "--host", "login", "--launch", launch)
    client.event("queued", lambda event: event["job_id"])

    client.signal(number)

    assert client.finish().status == 130
    assert rig.jobs() == []


def test_a_signal_never_cancels_a_job_that_an_earlier_command_queued(rig):
    rig.take_all_a100s()
    first = rig.connect("grete", "--host", "login")
    session = first.event("submitted")["session"]
    second = rig.connect("grete", "--host", "login")
    assert second.event("queued")["session"] == session

    second.signal(signal.SIGINT)

    assert second.finish().status == 130
    assert f"gpunb stop {session}" in second.stderr
    assert rig.jobs() == [f"gpunb-{session}"]


@pytest.mark.parametrize(
    "step", ["login-shell", "before-submitting", "before-the-job-id", "environment"]
)
@pytest.mark.thorough(after=3)
def test_ctrl_c_at_any_step_leaves_no_job(rig, step):
    stall = "touch ~/reached; until [ -e ~/released ]; do sleep 0.05; done"
    if step == "login-shell":
        rig.write("alice", ".profile", f"{stall}\n")
    elif step == "before-submitting":
        rig.wrap("sbatch", f'{stall}; exec "$real" "$@"')
    elif step == "before-the-job-id":
        rig.wrap("sbatch", f'said=$("$real" --hold "$@"); {stall}; echo "$said"')
    client = rig.connect("login", "--pre", stall)
    rig.wait_for_file(rig.home() / "reached")

    client.signal(signal.SIGINT)

    assert client.finish().status == 130
    rig.write("alice", "released", "")
    assert rig.jobs() == []


@pytest.mark.each_slurm
def test_a_job_cancelled_while_queued_is_reported(rig):
    client = rig.connect("login", "--scheduler-arg=--hold")

    rig.on("login", f"scancel {client.event('submitted')['job_id']}")

    assert "cancelled outside gpunb" in client.failure()


@pytest.mark.thorough
def test_a_queued_job_that_a_caching_squeue_has_yet_to_list_is_followed_and_cancelled(rig):
    rig.wrap("squeue", "true")
    client = rig.connect("login", "--scheduler-arg=--hold")

    client.event("queued", lambda event: "on hold" in event["reason"])
    client.signal(signal.SIGINT)

    assert client.finish().status == 130
    assert rig.jobs() == []


@pytest.mark.thorough
def test_qrsh_that_cannot_start_at_once_announces_the_job_that_will_last(rig):
    rig.on("login", "qmod -d gpu.q")
    rig.undo.callback(rig.on, "login", "qmod -e gpu.q")
    client = rig.connect("zrek", "--host", "login", "--module", "jupyterlab/4")

    submitted = client.event("submitted")
    rig.undo.close()

    assert client.event("ready")["job_id"] == submitted["job_id"]
