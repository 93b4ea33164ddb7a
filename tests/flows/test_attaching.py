"""Sessions that are started in one place and used from another, listed, and cleared away."""

import json
import os
import shutil
import signal
import time

import pytest

from tests.waiting import wait_for

ATTACH = ("--json", "--no-browser")
ANOTHER_COMPUTER = ["XDG_STATE_HOME=/home/dev/other"]


def test_a_detached_session_is_listed_attached_twice_and_used_by_its_url(rig):
    queued = rig.connect("login", "--detach", "-G", "A100:2", "-t", "1h").finish()
    session = queued.event("submitted")["session"]
    assert (queued.status, f"gpunb attach {session}" in queued.stderr) == (0, True)
    assert rig.connect("login", "--detach", "-G", "A100:2", "-t", "1h").event("submitted") == (
        queued.event("submitted")
    )
    unconnected = rig.gpunb("url", "login")
    assert (unconnected.status, unconnected.stdout) == (1, "")
    assert f"gpunb open {session}" in unconnected.stderr

    here = rig.start("attach", "login", *ATTACH, "--port", 8000)
    there = rig.start("attach", "login", session, *ATTACH, env=ANOTHER_COMPUTER)
    rig.jupyter(there).run("answer = 42")
    here.event("ready")
    url = rig.gpunb("url", "login").stdout

    assert url == f"http://127.0.0.1:8000/{session}/?token={rig.jupyter(here).token}\n"
    assert rig.jupyter_at(url.strip()).evaluate("answer") == 42
    (listed,) = rig.sessions()
    assert (listed["state"], listed["node"], listed["gpus"]) == ("running", "besso", "A100:2")
    assert 3400 < listed["time_left"] <= 3600
    assert " A100:2  5" in rig.gpunb("list").stdout

    here.signal(signal.SIGINT)
    assert here.finish().status == 0
    assert rig.start("attach", "login", *ATTACH).event("ready")["url"] == here.event("ready")["url"]
    assert rig.gpunb("stop", "login").status == 0
    assert there.event("ended")["reason"] == "stopped"
    assert "has ended. The session was stopped" in rig.start("attach", "login", *ATTACH).failure()


def test_detach_still_reports_a_rejection(rig):
    assert "Invalid partition" in rig.connect("login", "--detach", "-p", "nope").failure()


@pytest.mark.parametrize("launch", ["srun", "qrsh"])
@pytest.mark.thorough
def test_another_login_node_attaches_to_it_and_stops_it(rig, launch):
    request = ("--launch", launch, *(("--gres", "k40") if launch == "qrsh" else ("-G", "A100")))
    assert rig.connect("login", "--detach", *request).finish().status == 0
    # From now on the name leads to another machine, with its own /tmp and processes.
    config = rig.home("dev") / ".ssh/config"
    config.write_text(
        "User alice\nHost login\nHostName kaiju1\nProxyJump door\nHost door\nHostName login\n"
    )
    logins = rig.watch_logins("kaiju1")

    client = rig.start("attach", "login", *ATTACH)

    assert rig.jupyter(client).where()[0] == "besso"
    assert rig.gpunb("stop", "login").status == 0
    assert (client.event("ended")["reason"], rig.jobs(), logins()) == ("stopped", [], 1)


def test_old_records_and_payloads_go_but_never_one_in_use(rig):
    live = rig.connect("login", "--detach", "--scheduler-arg=--hold").event("submitted")["session"]
    state = rig.home() / ".gpunb"
    (current,) = (state / "payload").iterdir()
    facts = json.loads((rig.folder(live) / "session.json").read_text())
    records = {
        "old": ({"payload": "a" * 16}, 15),
        "recent": ({"payload": "a" * 16}, 13),
        "on-another-cluster": ({"payload": "b" * 16, "cluster": "other"}, None),
        "newer-format": ({"format": 2}, 400),
    }
    month_ago = time.time() - 30 * 86400
    for name, (changes, days_closed) in records.items():
        text = json.dumps({**facts, "id": name, "created": month_ago, **changes}, indent=2)
        rig.write("alice", f".gpunb/sessions/{name}/session.json", text)
        if days_closed:
            rig.write("alice", f".gpunb/sessions/{name}/closed.json", "{}")
            os.utime(rig.folder(name) / "closed.json", (0, time.time() - days_closed * 86400))
    for name in ("a" * 16, "b" * 16, "c" * 16, "notes", ".draft-x"):
        rig.write("alice", f".gpunb/payload/{name}/file", "")
    for path in (state / "payload").iterdir():
        if path.name != "c" * 16:
            os.utime(path, (0, month_ago))

    assert rig.gpunb("list", "login").status == 0

    assert set(os.listdir(state / "sessions")) == {live, *records} - {"old"}
    assert set(os.listdir(state / "payload")) == {current.name, "b" * 16, "c" * 16, "notes"}
    shutil.rmtree(rig.folder("newer-format"))
    assert rig.gpunb("stop", "login", live).status == 0


@pytest.mark.thorough
def test_a_session_from_before_shells_and_forwards_says_so(rig):
    first = rig.connect("login")
    ready = rig.folder(first.event("ready")["session"]) / "ready.json"
    facts = json.loads(ready.read_text())
    del facts["targets"]
    ready.write_text(json.dumps(facts))

    second = rig.connect("login", "--forward", 6006, "--idle-timeout", "1h")

    assert second.event("ready")["forwards"] == []
    wait_for(lambda: "no idle timeout, and that stands" in second.stderr, second)
    assert "cannot forward ports" in second.stderr
    assert "cannot open a shell" in rig.gpunb("shell", "login").stderr
