"""Terminals and commands inside a job, on nodes that let no ssh in."""

import signal

import pytest

from tests.cluster.rig import SOFTWARE
from tests.waiting import wait_for


@pytest.mark.parametrize(
    ("site", "environment", "job"),
    [("grete", "jupyter", "SLURM_JOB_ID"), ("zrek", "python36", "JOB_ID")],
)
@pytest.mark.each_slurm
def test_a_command_runs_in_the_sessions_job_with_its_gpus_and_environment(
    rig, site, environment, job
):
    rig.firewall("besso", "22")
    client = rig.connect(site, "--host", "login")
    ready = client.event("ready")

    def shell(*words):
        return rig.gpunb("shell", site, "--host", "login", "--", *words)

    facts = (
        f"echo $(uname -n) $CUDA_VISIBLE_DEVICES ${job} $(command -v python); echo oh >&2; exit 7"
    )
    done = shell("sh", "-c", facts)
    assert done.stdout == f"besso 0 {ready['job_id']} {SOFTWARE}/{environment}/bin/python\n"
    assert (done.status, done.stderr) == (7, "oh\n")
    awkward = ["$(touch x); 'a b", "--help", "--k40", "--json", "é"]
    assert shell("printf", "%s\n", *awkward).stdout.splitlines() == awkward
    assert shell("no-such-program").status == 127
    assert ready["url"].partition("token=")[2] not in shell("env").stdout
    pipe = f"bin/gpunb shell {site} --host login -- cat <data | cmp - data && echo same"
    assert rig.on("laptop", f"head -c 5M /dev/urandom >data; {pipe}", "dev") == "same"

    assert shell("sh", "-c", "nohup setsid sleep 600 &").status == 0
    flooded = f"yes | bin/gpunb shell {site} --host login -- sleep 650 &>/dev/null &"
    rig.on("laptop", f"({flooded}) &>/dev/null", "dev")
    wait_for(lambda: rig.running("sleep 650"), "the command")
    assert rig.kill("bin/gpunb shell")
    wait_for(lambda: not rig.running("sleep 650"), "the command to be hung up on")
    interrupted = rig.start("shell", site, "--host", "login", "--", "sleep", "700")
    wait_for(lambda: rig.running("sleep 700"), "the command")
    interrupted.signal(signal.SIGINT)
    assert interrupted.finish().status == 130
    wait_for(lambda: not rig.running("sleep 700"), "the command to be hung up on")
    assert rig.running("sleep 600")

    # Grid Engine gives no warning, and the rig checks that nothing is left.
    waiting = rig.start("shell", site, "--host", "login", "--", "sleep", "800")
    wait_for(lambda: rig.running("sleep 800"), "the command")
    rig.on("login", f"{'qdel' if site == 'zrek' else 'scancel'} {ready['job_id']}")
    assert waiting.finish().status in (1, 128 + signal.SIGTERM)


def test_a_new_shell_takes_a_gpu_with_no_jupyter_and_gives_it_back(rig):
    terminal = rig.terminal()
    terminal.sendline("gpunb shell zrek --host login --k20duo --new")
    terminal.expect_exact("alice@kaiju1")

    terminal.sendline("echo gpus=$CUDA_VISIBLE_DEVICES term=$TERM size=$(stty size)")
    terminal.expect_exact("gpus=0,1 term=xterm size=40 160")
    assert not [line for _, line in rig.processes() if "bin/jupyter" in line]
    assert "has no Jupyter" in rig.gpunb("attach", "zrek", "--host", "login").stderr
    terminal.setwinsize(30, 100)
    terminal.sendline("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.1; done; sleep 600")
    wait_for(lambda: rig.running("sleep 600"), "the new size")
    terminal.sendintr()
    terminal.answer("alice@kaiju1", "exit 3")

    assert terminal.exit_status() == 3
    assert rig.jobs() == []


def test_a_lost_shell_leaves_its_job_for_the_next_one(rig):
    lost = rig.start("shell", "login", "--new", "--", "sh", "-c", "nohup sleep 600 & sleep 700")
    wait_for(lambda: rig.running("sleep 700"), "the command")

    assert rig.kill_ssh()

    assert lost.finish().status == 1
    assert "gpunb shell login-" in lost.stderr
    assert rig.gpunb("shell", "login", "--", "pgrep", "-fx", "sleep 600").status == 0
    assert rig.sessions()[0]["state"] == "running"
    assert rig.gpunb("stop", "login").status == 0


def test_an_environment_that_fails_says_so_and_leaves_no_job(rig):
    failed = rig.gpunb("shell", "login", "--new", "-m", "nope", "--", "true")

    assert (failed.status, rig.jobs()) == (1, [])
    assert "The module nope could not be loaded" in failed.stderr
