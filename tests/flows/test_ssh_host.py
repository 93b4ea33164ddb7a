"""`ssh NAME.gpunb`, with real ssh, scp, sftp and rsync, on nodes where no sshd listens."""

import os
import socket
import struct

import pytest

from tests.cluster.codes import Codes, prompts
from tests.cluster.rig import SOFTWARE, Rig
from tests.flows.background import background_log, background_pids, hold, kill_background
from tests.flows.renewing import renew
from tests.flows.ssh_host import (
    await_port,
    cover,
    install_stanza,
    laptops_keys,
    refusal,
    run,
    ssh,
    start,
    stop_sshd,
    variables,
)
from tests.waiting import PATIENCE, wait_for

AWKWARD = 'it\'s "$HOME" `id` !1 \\ é\n%h'
# Each undoes what the session chose, and adds something of the user's own.
START_UP_FILES = {
    "alice": (".bashrc", "export CUDA_VISIBLE_DEVICES=9 CHOSEN=rc OWN=rc PATH=/own:/usr/bin\n"),
    "bob": (
        ".cshrc",
        "setenv CUDA_VISIBLE_DEVICES 9; setenv CHOSEN rc; setenv OWN rc\n"
        "set path=(/own /usr/bin)\n",
    ),
    "carol": (".zshenv", "export CUDA_VISIBLE_DEVICES=9 CHOSEN=rc OWN=rc PATH=/own:/usr/bin\n"),
    "dave": (
        ".config/fish/config.fish",
        "set -gx CUDA_VISIBLE_DEVICES 9; set -gx CHOSEN rc; set -gx OWN rc\n"
        "set -gx PATH /own /usr/bin\n",
    ),
}


def submit(rig, name, *request):
    """A batch job that is running, to which nothing is attached. Returns its id."""
    done = rig.gpunb("submit", *request, "--name", name, "--json", "--", "sleep", "900")
    session = done.event("submitted")["session"]
    homes = rig.home().parent
    wait_for(lambda: any(homes.glob(f"*/.gpunb/sessions/{session}/ready.json")), "the job")
    return session


def stop(rig, name):
    assert rig.gpunb("stop", name).status == 0


def greeting(rig, local_port, socks_to=None):
    with rig.network("laptop"):
        stream = socket.create_connection(("127.0.0.1", local_port), PATIENCE)
    with stream, stream.makefile("rb") as answers:
        if socks_to:
            stream.sendall(struct.pack("!BBH4Bx", 4, 1, socks_to, 127, 0, 0, 1))
            assert answers.read(8)[1] == 90
        return answers.readline().decode().strip()


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize(
    ("site", "node", "devices"),
    [
        (("login", "-G", "A100:2"), "besso", "0,1"),
        (("zrek", "--host", "login", "--k20duo"), "kaiju1", "0,1"),
        (("solo", "--devices", "1"), "solo", "1"),
        (("bob@login", "-G", "A100"), "besso", "0"),
    ],
    ids=["slurm", "grid-engine", "plain-server", "tcsh"],
)
def test_each_tool_reaches_the_job_and_ends_with_it(rig, site, node, devices):
    install_stanza(rig)
    session = submit(rig, "exp", *site)
    stop_sshd(rig, node)
    logins = rig.watch_logins()
    home = rig.home("bob" if "bob" in site[0] else "alice")
    (work,) = wait_for(lambda: [p for p, line in rig.processes() if line == "sleep 900 "], "work")
    with open(f"/proc/{work}/environ") as file:
        assert f"CUDA_VISIBLE_DEVICES={devices}" in file.read().split("\0")
    cgroup = rig.on(node, "cat /proc/$(pgrep -fx 'sleep 900')/cgroup")

    def in_job(program):
        """Whether the node's one such process has the job's GPUs and cgroup."""
        pid = wait_for(lambda: rig.on(node, f"pgrep -n -U {home.name} {program} || :"), program)
        environ = rig.on(node, f"tr '\\0' '\\n' </proc/{pid}/environ").splitlines()
        return f"CUDA_VISIBLE_DEVICES={devices}" in environ and cgroup == rig.on(
            node, f"cat /proc/{pid}/cgroup"
        )

    assert ssh(rig, "exp", "uname -n; echo $CUDA_VISIBLE_DEVICES").split() == [node, devices]
    compare = "cmp /proc/self/cgroup /proc/`pgrep -fx 'sleep 900'`/cgroup && echo same"
    assert ssh(rig, session.upper(), compare) == "same"
    assert ("/job_" in cgroup) == (rig.has_cgroups and node == "besso")
    assert start(rig, "ssh", "exp.gpunb", "exit 7").finish().status == 7

    data = os.urandom(3_000_000)
    (rig.home("dev") / "data").write_bytes(data)
    copies = (
        "scp data exp.gpunb:by-scp && rsync data exp.gpunb:by-rsync && "
        "echo get by-scp back | sftp -q -b - exp.gpunb"
    )
    run(rig, "sh", "-c", copies)
    for copy in (home / "by-scp", home / "by-rsync", rig.home("dev") / "back"):
        assert copy.read_bytes() == data
    start(rig, "scp", "-l", "8", "data", "exp.gpunb:slowly")
    start(rig, "rsync", "--bwlimit=1", "data", "exp.gpunb:slowly-too")
    assert in_job("sftp-server")
    assert in_job("rsync")

    # As VS Code does it: a script on standard input starts a server, which it reaches by SOCKS.
    server = (
        "import os, socket; s = socket.create_server(('127.0.0.1', 8123))\n"
        "print('up', flush=True)\n"
        "while 1: s.accept()[0].send(os.environb[b'CUDA_VISIBLE_DEVICES'] + b'\\n')"
    )
    rig.write("dev", "script", f'/usr/bin/python3 -c "{server}"\n')
    forwards = "-D 9001 -L 9002:127.0.0.1:8123"
    editor = start(rig, "sh", "-c", f"exec ssh -T {forwards} exp.gpunb bash <script")
    wait_for(lambda: "up" in editor.stdout, editor)
    await_port(rig, 9002)
    assert (greeting(rig, 9001, socks_to=8123), greeting(rig, 9002)) == (devices, devices)
    assert "sshd" not in rig.on(node, "ss -Hltnp")
    assert logins() == 0

    ssh(rig, "exp", "sh -c 'nohup setsid sleep 600 >/dev/null 2>&1 &'")
    wait_for(lambda: rig.running("sleep 600"), "the program that was left running")
    stop(rig, "exp")
    assert editor.finish().status != 0
    assert (rig.running("sleep 600"), laptops_keys(rig)) == ([], [])


@pytest.mark.parametrize("user", ["bob", "alice", "carol", "dave"])
@pytest.mark.thorough
def test_start_up_files_add_to_the_jobs_environment_and_cannot_undo_it(rig, user):
    install_stanza(rig)
    rig.write(user, *START_UP_FILES[user])
    rig.write(user, ".zshrc", "export CHOSEN=rc PATH=/own:/usr/bin\n")
    rig.write(user, "my work/awkward", AWKWARD)
    pre = 'export CHOSEN=pre AWKWARD="$(cat "my work/awkward")"; umask 027; ulimit -Sn 777'
    request = ("-G", "A100", "-m", "jupyterlab", "--pre", pre, "--dir", "~/my work")
    submit(rig, "exp", f"{user}@login", *request)
    rig.home(user).chmod(0o775)  # under which an sshd of the site's would refuse a key

    found = variables(rig, "exp")

    names = ("CUDA_VISIBLE_DEVICES", "CHOSEN", "OWN", "AWKWARD", "HOME", "LOADEDMODULES")
    wanted = ["0", "pre", "rc", AWKWARD, f"/home/{user}", "jupyterlab/4"]
    assert [found.get(name) for name in names] == wanted
    path = found["PATH"].split(":")
    assert (path[0], "/own" in path, len(path)) == (f"{SOFTWARE}/jupyter/bin", True, len(set(path)))
    state = ssh(rig, "exp", "sh -c 'umask; ulimit -Sn; pwd'").split()
    assert state == ["0027", "777", f"/home/{user}"]

    terminal = rig.terminal()
    terminal.sendline("ssh exp.gpunb")
    wait_for(lambda: rig.on("besso", f"ps -U {user} -o tty= | grep pts || :"), "a terminal")
    facts = "$CUDA_VISIBLE_DEVICES $CHOSEN $OWN $HOME $PWD $(command -v python)"
    terminal.sendline(f"sh -c 'echo is {facts}'")
    home = f"/home/{user}"
    terminal.expect_exact(f"is 0 pre rc {home} {home}/my work {SOFTWARE}/jupyter/bin/python")
    terminal.sendline("exit 3")
    assert terminal.exit_status() == 3
    stop(rig, "exp")


@pytest.mark.thorough
def test_a_name_works_after_renew_a_crash_and_in_a_later_session(rig):
    """Whatever the user's own config has for every host, and with no word from ssh."""
    own = (
        "Host *\nUser nobody\nProxyJump login\nHostName %h.invalid\nRemoteCommand false\n"
        "ControlMaster auto\nControlPath ~/shared\nControlPersist 600\nStrictHostKeyChecking ask\n"
    )
    rig.write("dev", ".ssh/config", own.replace("Host *", "Host * !login"))
    install_stanza(rig)
    first = hold(rig, "login", "-G", "A100", "--name", "Exp")

    def job(*options):
        done = start(rig, "ssh", *options, "exp.gpunb", "echo $USER $SLURM_JOB_ID").finish()
        assert (done.status, "token" in done.stderr) == (0, False), str(done)
        return done.stdout.split(), done.stderr

    assert job() == (["alice", first["job_id"]], "")
    kept = [path.stat().st_mode & 0o077 for path in rig.home("dev").glob(".local/**/exp.*")]
    assert kept == [0] * 4
    second = renew(rig, ["exp"], "--now")
    wait_for((rig.folder(f"{first['session']}.2") / "ready.json").exists, "the next job")
    assert job() == (["alice", second], "")
    assert job("-o", "ProxyUseFdpass=no") == (["alice", second], "")  # as on Windows
    kill_background(rig)
    assert job()[0] == ["alice", second]
    stop(rig, "exp")
    assert laptops_keys(rig) == []
    assert "has ended" in refusal(rig, "exp")

    submit(rig, "exp", "bob@login", "-G", "0")
    assert job()[0][0] == "bob"
    stop(rig, "exp")


@pytest.mark.thorough
def test_keys_that_a_killed_process_left_give_way_to_the_next_sessions(rig):
    install_stanza(rig)
    key = rig.home("dev") / ".local/state/gpunb/ssh/exp.key"

    def attach_anew(user):
        if rig.kill("bin/gpunb connect"):
            stop(rig, "exp")
        return rig.connect(f"{user}@login", "-G", "0", "--name", "exp").event("ready")["job_id"]

    assert attach_anew("alice") == ssh(rig, "exp", "echo $SLURM_JOB_ID")
    left = {path: path.read_text() for path in key.parent.glob("exp.*")}

    def leave_them():
        for path, text in left.items():
            path.unlink(missing_ok=True)
            rig.write("dev", path.relative_to(rig.home("dev")), text, 0o600)

    job = attach_anew("alice")
    leave_them()
    assert ssh(rig, "exp", "echo $SLURM_JOB_ID") == job
    assert key.read_text() != left[key]
    job = attach_anew("bob")
    leave_them()
    assert "Run the same command again" in refusal(rig, "exp")
    assert ssh(rig, "exp", "echo $SLURM_JOB_ID") == job
    assert not background_pids(rig)


def test_each_refusal_says_why_and_what_to_do(rig):
    install_stanza(rig)
    assert "knows no session called login" in refusal(rig, "login")
    rig.configure("[sites.login.profiles.shut]\nssh_host = false\n")
    submit(rig, "shut", "login", "--shut", "-G", "A100")
    submit(rig, "exp", "login", "-G", "A100")

    assert "ssh_host = false" in refusal(rig, "shut")
    cover(rig, "besso", "/usr/sbin/sshd", "", mode=0o700)
    assert "There is no sshd that you can run on this node.\nInstall" in refusal(rig, "exp")
    ban = "mkdir -p /run/etc/gpunb; echo See the wiki. >/run/etc/gpunb/no-ssh"
    rig.on("besso", f"{ban}; mount -t overlay -o lowerdir=/run/etc:/etc ban /etc")
    rig.undo.callback(rig.on, "besso", "umount --lazy /etc")
    assert "does not allow ssh into a job.\n    See the wiki." in refusal(rig, "exp")
    assert laptops_keys(rig) == []
    assert rig.gpunb("stop", "--all").status == 0


@pytest.mark.thorough
def test_conda_forges_openssh_serves_a_node_with_none_and_as_the_client(rig):
    Rig.control("software", "openssh")
    install_stanza(rig)
    rig.on("login", f"ln -s {SOFTWARE}/openssh", "alice")
    cover(rig, "besso", "/usr/sbin/sshd", "", mode=0o700)
    cover(rig, "besso", "/etc/shadow", "alice:!:20000::::::\n", mode=0o600)  # a locked password
    rig.configure('[sites.login]\nsshd = "~/openssh/bin/sshd"\n')
    submit(rig, "exp", "login", "-G", "A100")

    newest = start(rig, SOFTWARE / "openssh/bin/ssh", "-tt", "exp.gpunb", "tty").finish()

    assert (newest.status, "/dev/pts/" in newest.stdout) == (0, True)
    assert "WARNING" not in newest.stderr
    talk = start(rig, "scp", "-v", ".ssh/config", "exp.gpunb:copy").finish()
    assert (talk.status, "software version OpenSSH_1" in talk.stderr) == (0, True)
    assert (rig.home() / "copy").exists()
    stop(rig, "exp")


@pytest.mark.thorough
def test_commands_run_in_the_container_and_files_go_to_the_node(rig):
    install_stanza(rig)
    submit(rig, "exp", "login", "-G", "A100", *rig.container(SOFTWARE / "jupyter"))

    facts = ssh(rig, "exp", "ls /mark; echo $CUDA_VISIBLE_DEVICES; command -v python").split()

    assert facts == ["/mark", "0", f"{SOFTWARE}/jupyter/bin/python"]
    assert "/dev/pts/" in ssh(rig, "exp", "ls /mark && tty", "-tt")
    run(rig, "sh", "-c", "scp exp.gpunb:/etc/hosts one && rsync exp.gpunb:/etc/shells two")
    assert "besso" in (rig.home("dev") / "one").read_text()
    stop(rig, "exp")


@pytest.mark.thorough
@pytest.mark.parametrize("client", ["openssh", "paramiko"])
def test_ssh_asks_for_no_further_code(rig, client):
    codes = Codes(rig, "login", with_password=False)
    install_stanza(rig)
    terminal = rig.terminal()
    terminal.sendline(f"gpunb submit login --ssh {client} --name exp -G A100 -- sleep 900")
    codes.log_in(terminal)
    assert terminal.exit_status() == 0

    assert ssh(rig, "exp", "echo $CUDA_VISIBLE_DEVICES") == "0"

    assert prompts(terminal) == 1
    stop(rig, "exp")


@pytest.mark.thorough
def test_ssh_into_a_session_of_the_last_release_is_refused_with_the_reason(rig):
    install_stanza(rig)
    run(rig, SOFTWARE / "gpunb_0b751c8/bin/gpunb", "connect", "login", "--name", "old", "--detach")
    assert rig.gpunb("list", "login").status == 0

    assert "older gpunb" in refusal(rig, "old")
    stop(rig, "old")


@pytest.mark.thorough
def test_ssh_reaches_a_shells_job_and_goes_when_that_is_killed_outright(rig):
    install_stanza(rig)
    rig.configure(f'[sites.zrek]\nhost = "login"\npython = "{SOFTWARE}/python36/bin/python"\n')
    rig.start("shell", "zrek", "--new", "--name", "exp", "--", "sleep", "700")
    wait_for(lambda: rig.running("sleep 700"), "the shell")
    client = start(rig, "ssh", "exp.gpunb", "sleep 800")
    wait_for(lambda: rig.running("sleep 800"), client)
    assert rig.kill("bin/gpunb shell")
    wait_for(lambda: not rig.running("sleep 700"), "the shell to end")

    assert ssh(rig, "exp", "pgrep -cfx 'sleep 800'") == "1"
    rig.on("login", "qdel -u alice")  # which gives no warning. The rig checks that nothing is left.

    assert client.finish().status == 255
    wait_for(lambda: not background_pids(rig), "the background process to find that out")


@pytest.mark.thorough
def test_an_editor_that_retries_sends_the_site_no_password(rig):
    codes, terminal = Codes(rig, "login", with_password=True), rig.terminal()
    install_stanza(rig)
    terminal.sendline("gpunb connect login --name exp --background --no-browser")
    codes.log_in(terminal)
    assert terminal.exit_status() == 0
    logins = rig.watch_logins()
    assert rig.kill_ssh()
    wait_for(lambda: "LoginNeeded" in background_log(rig), lambda: background_log(rig))

    said = refusal(rig, "exp")
    assert "passphrase" in said
    assert "gpunb open exp-" in said
    assert rig.gpunb("detach", "exp").status == 0
    assert "gpunb open exp-" in refusal(rig, "exp")

    assert logins("Authentication failure") == 0
    terminal.sendline("gpunb stop exp")
    codes.log_in(terminal)
    assert terminal.exit_status() == 0


@pytest.mark.thorough
def test_between_two_jobs_ssh_says_that_it_waits_and_then_enters_the_next(rig):
    install_stanza(rig)
    first = hold(rig, "login", "--name", "exp")["job_id"]
    second = renew(rig, ["exp"], "--scheduler-arg=--hold")
    rig.on("login", f"scancel {first}")
    wait_for(lambda: "next job" in background_log(rig), lambda: background_log(rig))

    waiting = start(rig, "ssh", "exp.gpunb", "echo $SLURM_JOB_ID")
    wait_for(lambda: "exp is waiting for its job" in waiting.stderr, waiting)
    rig.on("login", f"scontrol release {second}")

    assert waiting.finish().stdout == f"{second}\n"
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_ssh_that_comes_as_a_job_is_ending_enters_the_next(rig):
    install_stanza(rig)
    ready = hold(rig, "login", "--name", "exp")
    rig.jupyter_at(ready["url"]).run("import atexit, time; atexit.register(time.sleep, 60)")
    earlier = start(rig, "ssh", "exp.gpunb", "echo in; exec sleep 600")
    wait_for(lambda: earlier.stdout, earlier)

    second = renew(rig, ["exp"], "--now")
    earlier.finish()  # the first job has closed its shells, and is waiting for that kernel

    assert ssh(rig, "exp", "echo $SLURM_JOB_ID") == second
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
@pytest.mark.parametrize("client", ["openssh", "paramiko"])
def test_a_connection_outlasts_a_short_outage(rig, client):
    install_stanza(rig)
    hold(rig, "login", "--name", "exp", "--ssh", client)
    logins = rig.watch_logins()
    command = "echo began; until [ -e go ]; do sleep 0.1; done; echo ended"
    waiting = start(rig, "ssh", "exp.gpunb", command)
    wait_for(lambda: waiting.stdout, waiting)

    rig.cut_link()
    wait_for(lambda: "Reconnecting" in background_log(rig), lambda: background_log(rig))
    rig.restore_link()
    wait_for(lambda: background_log(rig).count("Ready") == 2, lambda: background_log(rig))
    rig.write("alice", "go", "")

    assert (waiting.finish().status, waiting.stdout, logins()) == (0, "began\nended\n", 0)
    assert rig.gpunb("stop", "exp").status == 0
