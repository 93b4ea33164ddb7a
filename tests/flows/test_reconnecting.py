"""Sleep, killed connections and silent links: the same URL, and the same kernel."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from jupyterlab_gpu.client.ssh import prompt_retries
from tests.cluster.codes import CODE_PROMPT, Codes, prompts
from tests.flows.cases import each_ssh
from tests.waiting import wait_for

FAILED_LOGIN = "by authenticating user|^Failed"


@each_ssh
def test_the_url_and_the_kernel_survive_a_dead_ssh_a_silent_link_and_sleep(rig, ssh):
    client = rig.connect("login", "--ssh", ssh)
    jupyter = rig.jupyter(client)
    jupyter.run("answer = 42")

    assert rig.kill_ssh()
    assert jupyter.evaluate("answer") == 42
    assert client.event("ready", number=2)["url"] == jupyter.url

    rig.cut_link()
    with ThreadPoolExecutor() as pool:
        in_flight = pool.submit(jupyter.evaluate, "answer")
        assert client.event("reconnecting", number=2)["session"] in jupyter.url
        rig.restore_link()
        assert in_flight.result() == 42
    client.event("ready", number=3)

    # Asleep, it hears nothing of the server's giving up on it.
    client.signal(signal.SIGSTOP)
    rig.cut_link()
    assert rig.kill("^sshd.*: alice")
    rig.on("login", "ss -K dst 10.77.0.2 || true")
    rig.restore_link()
    client.signal(signal.SIGCONT)
    assert client.event("ready", number=4)["url"] == jupyter.url
    assert jupyter.evaluate("answer") == 42


@pytest.mark.thorough
@each_ssh
def test_a_connection_that_comes_back_during_the_new_login_keeps_its_requests(rig, ssh):
    client = rig.connect("login", "--ssh", ssh)
    jupyter = rig.jupyter(client)
    stall = rig.filesystem("login") / "run/sshd/stall"
    stall.write_text('touch "$0.begun"; while [ -e "$0" ]; do sleep 0.05; done')
    rig.undo.callback(stall.with_suffix(".begun").unlink, missing_ok=True)
    rules = "account required pam_exec.so /bin/sh /run/sshd/stall\nsession required pam_permit.so\n"
    stall.with_name("pam").write_text(f"auth required pam_permit.so\n{rules}")
    rig.configure_sshd("login", "UsePAM yes")
    cell = "open('begun', 'w'); import time\nwhile not os.path.exists('go'): time.sleep(0.05)"

    frozen = rig.kill("^sshd.*: alice", signal.SIGSTOP)
    wait_for(stall.with_suffix(".begun").exists, "the new login")
    with ThreadPoolExecutor() as pool:
        in_flight = pool.submit(jupyter.evaluate, "42", cell)
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
        rig.wait_for_file(rig.home() / "begun")
        stall.unlink()
        client.event("ready", number=2)
        rig.write("alice", "go", "")

        assert in_flight.result() == 42


@each_ssh
def test_a_short_outage_costs_no_code_and_a_dead_connection_costs_one(rig, ssh):
    codes = Codes(rig, "login", with_password=False)
    logins, terminal = rig.watch_logins(), rig.terminal()
    terminal.sendline(f"gpunb connect login --no-browser --ssh {ssh}")
    codes.log_in(terminal)
    jupyter = rig.jupyter_at(terminal.url())

    rig.cut_link()
    terminal.expect_exact("Reconnecting")
    rig.restore_link()
    terminal.expect_exact("Connected again")
    assert jupyter.request("GET", "api/kernels").ok
    assert prompts(terminal) == 1

    assert rig.kill_ssh()
    codes.log_in(terminal)
    terminal.expect_exact("Connected again")
    assert jupyter.request("GET", "api/kernels").ok
    assert (prompts(terminal), logins()) == (2, 2)
    assert logins(FAILED_LOGIN) <= 1

    # A login that fails is tried again only when the user says so.
    assert rig.kill_ssh()
    for _ in range(3):
        terminal.answer(CODE_PROMPT, "000000")
    terminal.answer("Press Enter to try again", "")
    codes.log_in(terminal)
    terminal.expect_exact("Connected again")
    terminal.sendintr()
    terminal.answer(r"\(Enter\)\? ", "stop")
    assert terminal.exit_status() == 0


def test_with_nobody_to_ask_a_jump_host_gets_one_try_and_no_empty_code(rig):
    # As some profiles leave it, with no display to use it on.
    client = rig.start("connect", "solo", "--json", "--no-browser", env=["SSH_ASKPASS=/bin/true"])
    session = client.event("ready")["session"]
    Codes(rig, "login", with_password=False)
    logins = rig.watch_logins()

    assert rig.kill_ssh()

    assert f"gpunb attach {session}" in client.failure()
    wait_for(lambda: logins("by authenticating user") == 1, lambda: rig.sshd_log("login"))
    assert logins("Authentication failure") == 0
    rig.undo.close()
    assert rig.gpunb("stop", "solo").status == 0


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("site", "display", "ssh"),
    [
        ("login", ":0", "openssh"),
        ("login", "", "openssh"),
        ("solo", "", "openssh"),
        ("login", "", "paramiko"),
    ],
)
def test_with_no_terminal_a_first_login_sends_no_empty_code(rig, site, display, ssh):
    Codes(rig, "login", with_password=False)
    logins = rig.watch_logins()

    said = rig.start("list", site, "--ssh", ssh, env=[f"DISPLAY={display}"]).finish().stderr

    assert "run this command in a terminal" in said
    wait_for(lambda: logins("(by|from) authenticating user") == 1, lambda: rig.sshd_log("login"))
    assert logins("Authentication failure") == 0


@pytest.mark.thorough
def test_with_no_terminal_a_locked_key_is_passed_over_and_a_new_host_is_named(rig):
    rig.on("laptop", "cd .ssh; cp id_ed25519 locked; ssh-keygen -q -p -N secret -f locked", "dev")
    keys = "IdentityFile ~/.ssh/locked\nIdentityFile ~/.ssh/id_ed25519\n"
    rig.write("dev", ".ssh/config", f"Host new\nHostName login\nHostKeyAlias new\nHost *\n{keys}")

    assert rig.gpunb("list", "alice@login").status == 0
    assert "Host key verification failed" in rig.gpunb("list", "alice@new").stderr


@each_ssh
def test_a_server_that_hangs_up_on_logins_is_soon_left_alone(rig, ssh):
    client = rig.connect("login", "--scheduler-arg=--hold", "--ssh", ssh)
    client.event("queued", lambda event: event["job_id"])
    (rig.filesystem("login") / "run/sshd/pam").write_text("account required pam_deny.so\n")
    rig.configure_sshd("login", "UsePAM yes")
    logins = rig.watch_logins()

    assert rig.kill_ssh()

    wait_for(lambda: "Could not log in to login. Still trying." in client.stderr, client)
    assert logins("Access denied") == 2
    rig.undo.close()


def test_a_queued_job_is_followed_through_a_lost_connection(rig):
    client = rig.connect("login", "--scheduler-arg=--hold")
    queued = client.event("queued", lambda event: event["job_id"])

    assert rig.kill_ssh()
    assert client.event("reconnecting")["session"] == queued["session"]
    rig.on("login", f"scontrol release {queued['job_id']}")

    assert client.event("ready")["job_id"] == queued["job_id"]

    rig.cut_link()
    rig.on("login", f"scancel {queued['job_id']}")
    client.event("reconnecting", number=2)
    rig.restore_link()
    assert client.event("ended")["reason"] == "cancelled"


def test_a_submission_whose_answer_is_lost_makes_one_job(rig):
    # The launcher has started, and the call has yet to reply.
    stall = """#!/bin/bash
        if [[ $* == *launcher* && ! -e ~/reached ]]; then
            /usr/bin/mv "$@"; touch ~/reached; until [ -e ~/go ]; do sleep 0.05; done
        else exec /usr/bin/mv "$@"; fi
    """
    rig.write("alice", ".local/bin/mv", stall, 0o755)
    client = rig.connect("login", "--new", "--detach", "--scheduler-arg=--hold")
    rig.wait_for_file(rig.home() / "reached")

    assert rig.kill_ssh()
    rig.write("alice", "go", "")

    assert client.finish().status == 0
    assert rig.jobs() == [f"gpunb-{client.event('submitted')['session']}"]
    assert rig.gpunb("stop", "login").status == 0


def test_with_the_controller_down_a_session_is_unknown_and_still_served(rig):
    client = rig.connect("login")
    ready, jupyter = client.event("ready"), rig.jupyter(client)
    # So that each question fails in two seconds, and not in ten.
    quick = "sed '$aMessageTimeout=1' /etc/slurm/slurm.conf >~/slurm.conf"
    rig.on("login", quick, "alice")
    rig.write("alice", ".profile", "export SLURM_CONF=~/slurm.conf\n")
    rig.on("login", "pkill -STOP -x slurmctld")
    rig.undo.callback(rig.on, "login", "pkill -CONT -x slurmctld")

    assert json.loads(rig.gpunb("list", "--json").stdout)[0]["state"] == "unknown"
    assert rig.kill_ssh()
    assert jupyter.request("GET", "api/kernels").ok
    assert rig.connect("login").event("ready")["session"] == ready["session"]
    assert rig.gpunb("stop", "login").status == 0

    rig.undo.close()
    wait_for(lambda: not rig.jobs(), "the job to end by itself")
    assert client.event("ended")["reason"] == "stopped"


@pytest.mark.thorough
@each_ssh
@pytest.mark.parametrize("site", ["login", "solo"], ids=["direct", "by a jump host"])
def test_tcp_waits_two_seconds_at_most_and_the_login_node_has_nothing_to_resend(rig, ssh, site):
    if not prompt_retries.are_available():
        pytest.skip("This kernel cannot cap TCP's wait.")
    codes = Codes(rig, "login", with_password=False)
    terminal = rig.terminal()
    terminal.sendline(f"gpunb connect {site} --no-browser --ssh {ssh}")
    codes.log_in(terminal)
    jupyter = rig.jupyter_at(terminal.url())

    def our_end_shows(pattern):
        return re.search(pattern, rig.on("laptop", "ss -ti state established dport 22"))

    # With no heartbeat under way, so that no answer to one is lost.
    wait_for(lambda: our_end_shows(r"lastrcv:[3-6]\d\d "), "a lull")
    rig.cut_link()
    wait = int(wait_for(lambda: our_end_shows(r"rto:(\d+) backoff:6"), "six tries")[1])
    far_end = rig.on("login", "ss -ti state established dst 10.77.0.2")
    rig.restore_link()

    assert wait == 2000
    assert "backoff" not in far_end
    assert jupyter.evaluate("1 + 1") == 2
    assert prompts(terminal) == 1
    terminal.sendintr()
    terminal.answer(r"\(Enter\)\? ", "stop")
    assert terminal.exit_status() == 0
