"""The same logins by both SSH implementations, and how commands share them."""

import json
import signal

from tests.cluster.codes import CODE_PROMPT, Codes, prompts
from tests.cluster.rig import SOFTWARE, STATE
from tests.flows.cases import each_ssh
from tests.waiting import wait_for

QUICK = ("--", "echo", "hello")  # a job with no Jupyter to wait for

# gpunb as Windows would have it, as far as Linux can pretend.
WITHOUT_POSIX = f"""#!{SOFTWARE}/gpunb/bin/python
import os, socket, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"]))
del os.killpg, os.fork
os.environ["PATH"] = "/nowhere"
from jupyterlab_gpu.client.cli.main import main
status = main()
assert "jupyterlab_gpu.client.ssh.openssh" not in sys.modules
sys.exit(status)
"""


@each_ssh
def test_each_prompt_comes_once_with_codes_on_a_jump_host_and_behind_it(rig, ssh):
    jump, cluster = Codes(rig, "login", with_password=False), Codes(rig, "kaiju1", True)
    banner = rig.filesystem("kaiju1") / "run/sshd/banner"
    banner.write_text("Have your token ready.\n")
    rig.configure_sshd("kaiju1", "Banner /run/sshd/banner", "MaxSessions 1")
    rig.write("dev", ".ssh/config", "Host kaiju1\nUser alice\nProxyJump login\n")
    terminal = rig.terminal()

    terminal.sendline(f"gpunb connect kaiju1 --no-browser --ssh {ssh}")
    jump.log_in(terminal)
    cluster.log_in(terminal)

    assert rig.jupyter_at(terminal.url()).request("GET", "api/kernels").ok
    terminal.sendintr()
    terminal.answer(r"\(Enter\)\? ", "stop")
    assert terminal.exit_status() == 0
    assert prompts(terminal) == 3
    # gpunb relays the banner, while ssh writes its prompt to the terminal, so either can be first.
    assert terminal.count("Have your token ready") == 1


@each_ssh
def test_commands_soon_afterwards_share_the_login_and_take_turns_at_one_session(rig, ssh):
    rig.configure(f'[sites.login]\nssh = "{ssh}"\n')
    codes = Codes(rig, "login", with_password=True)
    rig.configure_sshd("login", "MaxSessions 1")
    logins, terminal = rig.watch_logins(), rig.terminal()

    terminal.sendline("gpunb connect login --detach --scheduler-arg=--hold")
    codes.log_in(terminal)
    assert terminal.exit_status() == 0
    waiting = rig.start("attach", "login", "--json")  # it holds a session as it waits
    waiting.event("queued")

    assert "on hold" in rig.gpunb("list", "login").stdout
    assert rig.gpunb("stop", "login").status == 0
    assert "stopped" in waiting.failure()
    assert (prompts(terminal), logins()) == (2, 1)


@each_ssh
def test_sharing_can_be_turned_off(rig, ssh):
    rig.configure(f'[sites.login]\nshare_login = "off"\nssh = "{ssh}"\n')
    logins = rig.watch_logins()

    assert [rig.gpunb("list", "login").status for _ in range(2)] == [0, 0]

    assert logins() == 2
    wait_for(lambda: not rig.processes(), rig.processes)


def test_the_users_own_master_is_used_and_left_open_unless_it_has_no_room(rig):
    rig.write("dev", ".ssh/config", "Host login\nControlPath ~/.ssh/%r@%h\n")
    rig.configure_sshd("login", "MaxSessions 1")
    rig.on("laptop", "ssh -fNM login &>/dev/null", "dev")
    rig.undo.callback(rig.on, "laptop", "ssh -O exit login", "dev")
    logins = rig.watch_logins()

    assert rig.gpunb("shell", "login", "--new", *QUICK).stdout == "hello\n"
    assert logins() == 0

    rig.on("laptop", "setsid -f ssh login 'touch busy; exec sleep 600' &>/dev/null", "dev")
    rig.undo.callback(rig.kill, "^sleep 600")
    rig.wait_for_file(rig.home() / "busy")
    assert rig.gpunb("list", "login").status == 0
    assert logins() == 1


@each_ssh
def test_an_unknown_host_key_is_asked_about_and_a_changed_one_refused(rig, ssh):
    authority = f"@cert-authority *.example.org {(STATE / 'user_key.pub').read_text()}"
    rig.write("dev", ".ssh/known_hosts", authority)
    rig.write("dev", ".ssh/config", "Host *\nGlobalKnownHostsFile /dev/null\n")
    rig.configure('[sites.login]\nshare_login = "off"\n')
    logins = rig.watch_logins()
    assert "Host key verification failed" in rig.gpunb("list", "login", "--ssh", ssh).stderr

    terminal = rig.terminal()
    for answer, status in (("no", 1), ("yes", 0)):
        terminal.sendline(f"gpunb list login --ssh {ssh}")
        terminal.expect_exact("SHA256:")
        terminal.answer(r"\(yes/no", answer)
        assert terminal.exit_status() == status
    assert rig.on("laptop", "ssh -o BatchMode=yes login echo known", "dev") == "known"

    known = rig.home("dev") / ".ssh/known_hosts"
    known.write_text(f"login {(STATE / 'user_key.pub').read_text()}")
    for destination in ("login", "solo"):  # for which it is the jump host
        refused = rig.gpunb("list", destination, "--ssh", ssh)
        assert (refused.status, "HAS CHANGED" in refused.stderr) == (1, True)
    assert logins() == 2


@each_ssh
def test_a_key_in_the_agent_needs_no_prompt_and_its_file_asks_for_its_passphrase(rig, ssh):
    rig.on("laptop", "ssh-agent -a /tmp/agent; SSH_AUTH_SOCK=/tmp/agent ssh-add", "dev")
    rig.undo.callback(rig.kill, "^ssh-agent")
    rig.on("laptop", "ssh-keygen -q -p -N passphrase -f .ssh/id_ed25519", "dev")
    with_agent = rig.start("list", "solo", "--ssh", ssh, env=["SSH_AUTH_SOCK=/tmp/agent"])
    assert with_agent.finish().status == 0
    rig.end_shared_logins()

    terminal = rig.terminal()
    terminal.sendline(f"gpunb connect solo --ssh {ssh}")
    terminal.expect_exact("Enter passphrase")
    terminal.sendintr()
    assert terminal.exit_status() == 130

    terminal.sendline(f"gpunb list login --ssh {ssh}")
    terminal.answer("Enter passphrase.*: ", "passphrase")
    terminal.expect_exact("No sessions.")
    assert terminal.exit_status() == 0


@each_ssh
def test_a_wrong_code_is_asked_for_again_and_ctrl_c_there_cancels(rig, ssh):
    Codes(rig, "login", with_password=False)
    terminal = rig.terminal()

    terminal.sendline(f"gpunb connect login --ssh {ssh}")
    terminal.answer(CODE_PROMPT, "000000")
    terminal.expect(CODE_PROMPT)
    terminal.sendintr()

    assert terminal.exit_status() == 130
    assert terminal.count("status=\\$") == 1  # so the terminal echoes again


@each_ssh
def test_a_login_that_fails_says_why(rig, ssh):
    assert "Permission denied" in rig.connect("nobody@login", "--ssh", ssh).failure()
    said = rig.connect("nowhere", "--ssh", ssh).failure()
    assert "Could not log in to nowhere" in said
    assert "not known" in said or "name resolution" in said  # the resolver's own words


@each_ssh
def test_forbidden_forwarding_is_found_before_a_gpu_is_taken(rig, ssh):
    keys = rig.home() / ".ssh/authorized_keys"
    keys.write_text(f"no-port-forwarding {keys.read_text()}")

    for _ in range(2):  # the second shares the first's login, and cannot hear its ssh
        said = rig.connect("grete", "--host", "login", "--ssh", ssh).failure()
        assert "forbids port forwarding" in said
        assert "administratively prohibited" in said

    assert not (rig.home() / ".gpunb/sessions").exists()


def test_with_no_ssh_and_no_posix_modules_paramiko_is_chosen_and_reads_the_config(rig):
    rig.write("dev", "windows/gpunb", WITHOUT_POSIX, 0o755)
    path = ["PATH=/home/dev/windows"]
    client = rig.start("connect", "solo", "--json", "--no-browser", env=path)

    assert rig.jupyter(client).where()[0] == "solo"
    assert rig.start("shell", "solo", *QUICK, env=path).finish().stdout == "hello\n"
    assert json.loads(rig.start("list", "--json", env=path).finish().stdout)[0]["node"] == "solo"
    client.signal(signal.SIGINT)
    assert client.finish().status == 0
