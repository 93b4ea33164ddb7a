"""`connect --sync` sends a project's files as they are saved."""

import signal

import pytest

from tests.waiting import wait_for


@pytest.fixture
def here(rig):
    rig.write("dev", "lab/gpunb.toml", 'site = "solo"\nignore = ["*.log"]\n')
    rig.write("dev", "lab/train.py", "0")
    assert start(rig, "trust").finish().status == 0
    return rig.home("dev") / "lab"


def start(rig, *arguments):
    return rig.start(*arguments, env=["-C", "/home/dev/lab"])


def save(rig, here, name, text):
    """Saves a file, and waits until the cluster has it."""
    (here / name).write_text(text)
    rig.wait_for_file(rig.home() / "lab" / name, lambda there: there == text)


@pytest.mark.thorough
def test_saves_are_sent_a_conflict_is_told_once_and_an_outage_is_caught_up(rig, here):
    there = rig.home() / "lab"
    client = start(rig, "connect", "--sync", "--json", "--no-browser")
    client.event("ready")

    (here / "run.log").write_text("ignored")
    save(rig, here, "train.py", "1")
    wait_for(lambda: "sent train.py" in client.stderr, client)
    assert not (there / "run.log").exists()

    (there / "train.py").write_text("the cluster's")
    (here / "train.py").write_text("the laptop's")
    save(rig, here, "other.py", "1")
    save(rig, here, "other.py", "2")
    assert client.stderr.count("changed both here and on the cluster") == 1
    assert (there / "train.py").read_text() == "the cluster's"

    rig.cut_link()
    rig.kill_ssh()
    client.event("reconnecting")
    (here / "other.py").rename(here / "moved.py")
    rig.restore_link()
    wait_for(lambda: "sent moved.py; deleted other.py" in client.stderr, client)

    client.signal(signal.SIGINT)
    assert client.finish().status == 0


@pytest.mark.thorough
def test_it_goes_on_in_the_background_and_after_a_crash_until_it_is_detached(rig, here):
    command = 'notify_command = "echo $GPUNB_EVENT $GPUNB_MESSAGE >>~/told"'
    rig.configure(f"[sites.solo]\n{command}\n")
    done = start(rig, "connect", "--sync", "--background", "--no-browser", "--name", "s").finish()
    assert "still sent as you save" in done.stdout, done
    save(rig, here, "train.py", "1")

    (rig.home() / "lab/train.py").write_text("the cluster's")
    (here / "train.py").write_text("the laptop's")
    rig.wait_for_file(rig.home("dev") / "told", lambda text: "sync 'train.py' was not" in text)

    assert rig.kill("gpunb-background")
    assert rig.gpunb("open", "s", "--no-browser").status == 0
    save(rig, here, "other.py", "1")

    assert "Saved files are no longer sent" in rig.gpunb("detach", "s").stdout
    (here / "other.py").write_text("2")
    assert "Sent other.py" in start(rig, "push").finish().stdout
    assert rig.gpunb("stop", "s").status == 0


@pytest.mark.thorough
def test_ctrl_c_can_send_it_to_the_background_with_the_session(rig, here):
    terminal = rig.terminal()
    terminal.sendline("cd lab; gpunb connect --sync --no-browser --name s")
    terminal.expect("Ctrl-C stops it")
    save(rig, here, "gpunb.toml", 'site = "solo"\nignore = ["*.py"]\n')
    terminal.expect("other at the next")
    terminal.sendintr()
    terminal.expect("ackground")
    terminal.sendline("b")
    terminal.expect("still sent as you save")
    assert terminal.exit_status() == 0

    save(rig, here, "train.py", "1")
    assert rig.gpunb("stop", "s").status == 0
