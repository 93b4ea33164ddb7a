"""gpunb's folder on the cluster is slow, full, purged, open to others or hidden from the nodes."""

import subprocess

import pytest

from tests.cluster.rig import STATE


@pytest.mark.thorough
def test_files_that_reach_the_login_node_late_are_waited_for(rig):
    """Each machine has its own /tmp, so this test is the file system, as slow as it likes."""
    rig.configure('[sites.login]\nstate_dir = "/tmp/lagging"\n')
    login, node = (rig.filesystem(machine) / "tmp/lagging" for machine in ("login", "besso"))
    client = rig.connect("login", "-G", "A100:1", "--scheduler-arg=--hold")
    queued = client.event("queued", lambda event: "on hold" in event["reason"])
    subprocess.run(["cp", "-a", login, node], check=True)
    rig.on("login", f"scontrol release {queued['job_id']}")
    folder = f"sessions/{queued['session']}"

    rig.wait_for_file(node / folder / "ready.json")
    client.event("starting")  # the scheduler says running, and the folder shows nothing
    for name in ("started.json", "ready.json"):
        subprocess.run(["cp", "-a", node / folder / name, login / "new"], check=True)
        (login / "new").rename(login / folder / name)

    assert rig.jupyter(client).where() == ("besso", "0")


def test_a_full_disk_is_named_before_a_job_is_submitted(rig):
    small = STATE / "small"
    rig.configure(f'[sites.login]\nstate_dir = "{small}/gpunb"\n')
    rig.on("login", f"cat /dev/zero >{small}/filler || true")

    client = rig.connect("login")

    assert "over quota, or the disk is full" in client.failure()
    assert [event["event"] for event in client.events()] == ["error"]


@pytest.mark.thorough
def test_a_disk_that_fills_while_the_job_is_queued_is_named(rig):
    small = STATE / "small"
    rig.configure(f'[sites.login]\nstate_dir = "{small}/gpunb"\n')
    client = rig.connect("login", "--scheduler-arg=--hold")
    job = client.event("submitted")["job_id"]

    rig.on("login", f"cat /dev/zero >{small}/filler; scontrol release {job}")

    assert "over quota, or the disk is full" in client.failure()


def test_a_state_folder_that_others_can_read_is_refused(rig):
    rig.on("login", "mkdir -p -m 755 .gpunb/sessions", "alice")

    assert "is open to other users" in rig.connect("login").failure()


@pytest.mark.thorough
def test_a_default_acl_does_not_open_our_folders(rig):
    rig.on("login", "mkdir .gpunb; setfacl -dm u:bob:rx,o:rx .gpunb", "alice")

    token = rig.folder(rig.connect("login").event("ready")["session"]) / "token"

    assert "Permission denied" in rig.on("login", f"cat {token} 2>&1; true", "bob")


@pytest.mark.thorough
def test_a_purge_of_old_files_is_mended_or_named(rig):
    rig.connect("login", "-p", "nope").failure()
    rig.on("login", "find .gpunb -name launcher.sh -delete; rm .gpunb/sessions/*/*", "alice")

    assert "is damaged" in rig.gpunb("stop", "login").stderr
    session = rig.connect("login").event("ready")["session"]
    assert f"Stopped {session}" in rig.gpunb("stop", "login").stdout


@pytest.mark.thorough
def test_a_state_folder_that_the_nodes_cannot_see_is_suspected(rig):
    rig.configure('[sites.login]\nstate_dir = "/tmp/only-here"\n')

    assert "If the nodes cannot see /tmp/only-here" in rig.connect("login").failure()
