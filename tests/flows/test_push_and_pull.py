"""Push and pull over real ssh. tests/sync has the rules, case by case."""

import json
import os
import random
import signal

import pytest

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import each_ssh
from tests.flows.thesis import Thesis
from tests.waiting import wait_for

ODD = os.fsdecode(b"caf\xc3\xa9 \xff\n\x1b[31m$(x).txt")


def slow_down(rig):
    """Limits the link both ways, so that there is time to cut a few megabytes off."""
    for machine in ("laptop", "login"):
        chain = "add chain inet slow rx { type filter hook input priority 0; }"
        rule = "add rule inet slow rx iifname != lo limit rate over 8 mbytes/second drop"
        rig.on(machine, f"nft 'add table inet slow; {chain}; {rule}'")
        rig.undo.callback(rig.on, machine, "nft delete table inet slow")


def draft_size(folder):
    return sum(each.stat().st_size for each in folder.glob(".gpunb-*.part"))


@pytest.mark.thorough(after=1)
@each_ssh
def test_a_day_of_pushes_and_pulls_costs_one_login_and_loses_nothing(rig, ssh):
    rig.configure_sshd("login", "MaxSessions 1")
    rig.write("alice", ".bashrc", "echo Welcome; echo 'to the cluster' >&2\n")
    thesis, logins = Thesis(rig, f'ssh = "{ssh}"'), rig.watch_logins()
    for name, text in {".gitignore": "*.pt\n", "src/model.py": "print(1)\n", ODD: "odd"}.items():
        thesis.write(name, text)

    first = thesis.gpunb("shell", "--new", "--", "sh", "-c", "python3 src/model.py; touch src/a.pt")
    assert (first.status, first.stdout) == (0, "1\n"), str(first)
    assert "Sent 4 files" in first.stderr

    thesis.write("src/model.py", "print(2)\n")
    for name in ("src/model.py", ODD):
        rig.write("alice", f"thesis/{name}", "# theirs\n")
    refused = thesis.gpunb("push")
    assert refused.status == 1
    assert "src/model.py: it changed both here and on the cluster" in refused.stderr

    pulled = thesis.gpunb("pull", folder="src")
    [copy] = thesis.here.glob("src/model.cluster-*.py")
    assert (pulled.status, copy.read_text()) == (0, "print(1)\n# theirs\n")
    assert f"the cluster's is now in src/{copy.name}" in pulled.stderr
    assert "To get one: gpunb pull a.pt" in pulled.stdout
    assert "\x1b" not in pulled.stdout
    assert (thesis.here / ODD).read_text() == "odd# theirs\n"
    assert "Fetched src/a.pt" in thesis.gpunb("pull", "a.pt", folder="src").stdout

    copy.unlink()
    assert thesis.gpunb("push").stdout == "Sent src/model.py (18 B) to /home/alice/thesis.\n"
    assert (thesis.there / "src/model.py").read_text() == "print(1)\nprint(2)\n"
    assert logins() == 1


@pytest.mark.thorough
@each_ssh
@pytest.mark.parametrize("verb", ["push", "pull"])
@pytest.mark.parametrize("fault", ["ssh dies", "the link goes silent", "Ctrl-C", "kill -9"])
def test_a_large_file_is_whole_or_absent_whatever_cuts_it_off(rig, ssh, verb, fault):
    thesis, content = Thesis(rig, f'ssh = "{ssh}"'), random.Random(0).randbytes(40_000_000)
    assert thesis.gpunb("push").status == 0
    source, target = (thesis.here, thesis.there)[:: 1 if verb == "push" else -1]
    (source / "model.pt").write_bytes(content)
    slow_down(rig)
    client = thesis.start(verb)
    wait_for(lambda: draft_size(target) > 2_000_000, client)

    if fault == "ssh dies":
        rig.kill_ssh()
    elif fault == "the link goes silent":
        rig.cut_link()
        wait_for(lambda: "The connection was lost" in client.stdout, client)
        assert not (target / "model.pt").exists()
        rig.restore_link()
    else:
        client.signal(signal.SIGINT if fault == "Ctrl-C" else signal.SIGKILL)
        assert client.finish().status != 0
        assert ("Cancelled. Each file is whole" in client.stdout) == (fault == "Ctrl-C")
        assert not (target / "model.pt").exists()
        client = thesis.start(verb)

    assert client.finish().status == 0, str(client)
    assert (target / "model.pt").read_bytes() == content
    wait_for(lambda: sorted(os.listdir(target)) == ["gpunb.toml", "model.pt"], "drafts to go")


@pytest.mark.thorough
@pytest.mark.parametrize("user", ["bob", "carol", "dave"])
def test_it_works_under_each_shell_and_on_the_oldest_python_with_no_locale(rig, user):
    thesis = Thesis(rig, f'python = "{SOFTWARE}/python36/bin/python"', user)
    thesis.write(ODD, "1")
    (thesis.here / "link").symlink_to(ODD)

    assert thesis.gpunb("push").status == 0
    rig.write(user, "thesis/link", "2")
    assert thesis.gpunb("pull").status == 0

    assert (thesis.here / ODD).read_text() == "12"


@pytest.mark.thorough
def test_dir_may_use_a_variable_of_the_login_profile(rig):
    rig.write("alice", ".bash_profile", "echo hello; read -r x; export WORK=~/work\n")

    assert Thesis(rig, 'dir = "$WORK/a b"').gpunb("push").status == 0
    assert (rig.home() / "work/a b/gpunb.toml").exists()


@pytest.mark.thorough
def test_a_large_first_push_asks_and_no_job_is_queued_without_a_yes(rig):
    thesis, terminal = Thesis(rig), rig.terminal()
    thesis.write("data/big", "")
    os.truncate(thesis.here / "data/big", 300_000_000)

    unasked = thesis.gpunb("connect", "--json")
    assert unasked.status == 2
    assert json.loads(unasked.stdout)["evidence"].startswith("data/  300 MB")
    terminal.sendline("cd thesis; gpunb connect")
    terminal.answer(r"Send it all\? \[y/N\] ", "")
    assert terminal.exit_status() == 1
    terminal.sendline("gpunb connect")
    terminal.expect("Send it all")
    terminal.sendintr()
    assert terminal.exit_status() == 130
    assert (rig.jobs(), thesis.there.exists()) == ([], False)

    terminal.sendline("gpunb push")
    terminal.answer("Send it all", "y")
    assert terminal.exit_status() == 0
    assert (thesis.there / "data/big").stat().st_size == 300_000_000


@pytest.mark.thorough
def test_a_full_disk_and_an_unreadable_folder_cost_only_their_own_files(rig):
    rig.on(
        "login", "mkdir /home/alice/thesis; mount -t tmpfs -o size=1m,uid=2001 x /home/alice/thesis"
    )
    rig.undo.callback(rig.on, "login", "umount --lazy /home/alice/thesis")
    thesis = Thesis(rig)
    thesis.write("locked/a", "1")
    assert thesis.gpunb("push").status == 0
    (thesis.here / "locked").chmod(0)
    thesis.write("big", "x" * 2_000_000)
    thesis.write("small", "x")

    pushed = thesis.gpunb("push")

    assert pushed.status == 1
    assert "big: on the cluster, no space left on device" in pushed.stderr
    assert "locked: permission denied" in pushed.stderr
    there = rig.on("login", "cd thesis; find . -type f | sort", "alice").split()
    assert there == ["./gpunb.toml", "./locked/a", "./small"]


@pytest.mark.thorough
def test_it_warns_of_a_second_clone_and_of_a_session_in_another_folder(rig):
    thesis = Thesis(rig)
    rig.write("dev", "thesis/clone/thesis/gpunb.toml", (thesis.here / "gpunb.toml").read_text())
    assert thesis.gpunb("push").stderr.count("Warning") == 0
    thesis.gpunb("trust", folder="clone/thesis")

    assert "/home/dev/thesis also uses" in thesis.gpunb("pull", folder="clone/thesis").stderr
    assert "clone/thesis also uses" in thesis.gpunb("push").stderr
    thesis.gpunb("connect", "--detach", "--dir", "run2", "--scheduler-arg=--hold")
    assert "For it: gpunb push --dir run2" in thesis.gpunb("push").stderr
    assert "Warning" not in thesis.gpunb("push", "--dir", "run2").stderr
    assert thesis.gpunb("stop").status == 0


@pytest.mark.thorough
def test_submit_advises_a_pull_that_works_and_report_counts_an_edit_there_as_uncommitted(rig):
    thesis = Thesis(rig, '[sites.box]\nhost = "solo"')
    thesis.write("job.sh", "echo 1 >result\n")
    commit = "git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm a"
    rig.on("laptop", f"cd thesis; {commit}", "dev")
    assert thesis.gpunb("push", "--site", "box", "--dir", "alt").status == 0
    rig.write("alice", "alt/job.sh", "echo 2 >result\n")

    done = thesis.gpunb("submit", "box", "--dir", "alt", "--wait", "--", "sh", "job.sh")

    advised = done.stderr.partition("For its results: gpunb ")[2].splitlines()[0].split()
    assert thesis.gpunb(*advised).status == 0
    assert (thesis.here / "result").read_text() == "2\n"
    assert json.loads(thesis.gpunb("report", "box", "--json").stdout)["revision"]["uncommitted"]
