"""A released gpunb and the checkout's, on one cluster. tests/release/ has what needs no cluster."""

import signal

import pytest

from tests.release.promises import (
    SAMPLES,
    assert_the_release_could_read,
    events_of,
    printed,
    start_again,
    started_on,
)

JSON = ("--json", "--no-browser")

on_both = pytest.mark.parametrize(
    ("site", "wanted"), [("lab", ()), ("zrek", ("--k20", "--port", 8200))], ids=["sbatch", "qrsh"]
)


@pytest.fixture
def today(rig):
    """Starts the checkout's gpunb, with the release's config file."""
    rig.configure((SAMPLES / "config.toml").read_text())
    return rig.start


def leave(client):
    client.signal(signal.SIGTERM)
    assert client.finish().status == 0
    events_of(client)


def hand_over(rig, first, second, site, wanted):
    """One gpunb starts a session, and the other does all that a user would go on to do."""
    started = first("connect", site, *wanted, *JSON)
    ready, jupyter, jobs = started.event("ready"), rig.jupyter(started), rig.jobs()
    jupyter.run("answer = 42; print(answer * 1001)")
    assert second("url", site).finish().stdout == f"{jupyter.base}?token={jupyter.token}\n"
    leave(started)

    (row,) = printed(second("list", "--json").finish().stdout, "list")
    same = ("session", "job_id", "node", "gpus")
    assert [row[key] for key in same] == [ready[key] for key in same]
    assert (row["site"], row["state"], row["kind"]) == (site, "running", "notebook")
    assert 0 < row["time_left"] <= ready["time_limit"]

    found = second("connect", site, *wanted, *JSON)
    same += ("url", "route", "jupyter_port", "time_limit", "idle_timeout", "forwards")
    assert [found.event("ready")[key] for key in same] == [ready[key] for key in same]
    assert (rig.jupyter(found).evaluate("answer"), rig.jobs()) == (42, jobs)
    leave(found)

    attached = second("attach", site, *JSON)
    assert attached.event("ready")["url"] == ready["url"]
    assert rig.jupyter(attached).evaluate("answer") == 42
    shell = second(
        "shell", site, "--", "sh", "-c", "echo $(uname -n) $CUDA_VISIBLE_DEVICES; exit 7"
    )
    assert shell.finish().stdout == f"{ready['node']} {ready['cuda_visible_devices']}\n"
    assert shell.status == 7

    assert second("stop", site).finish().status == 0
    assert (attached.event("ended")["reason"], attached.finish().status) == ("stopped", 0)
    assert events_of(attached) >= {"ready", "ended"}
    assert rig.jobs() == []
    if site == "lab":  # the other keeps no record of cells
        assert "42042" in second("logs", site, "--cells").finish().stdout


@on_both
@pytest.mark.thorough(after=1)
def test_a_session_that_the_release_started_stays_usable(rig, released, today, site, wanted):
    hand_over(rig, released, today, site, wanted)


@on_both
@pytest.mark.thorough
def test_the_release_can_use_a_session_that_was_started_today(rig, released, today, site, wanted):
    hand_over(rig, today, released, site, wanted)


@pytest.mark.thorough
def test_a_session_that_the_release_started_can_be_renewed_but_not_moved(rig, released, today):
    client = released("connect", "login", *JSON)
    first = client.event("ready")
    leave(client)
    attached = today("attach", "login", *JSON)
    attached.event("ready")

    assert "cannot move while it runs" in today("renew", "login", "--now").finish().stderr
    assert "will not come along" in today("renew", "login").finish().stderr
    rig.on("login", f"scancel {first['job_id']}")

    assert attached.event("ready", number=2)["url"] == first["url"]
    assert rig.jupyter(attached).evaluate("1 + 1") == 2
    assert released("stop", "login").finish().status == 0
    assert attached.event("ended")["reason"] == "stopped"


@pytest.mark.parametrize("name", started_on("slurm", "gridengine"))
@pytest.mark.thorough(after=3)
def test_the_same_command_prints_and_stores_all_that_it_did(rig, today, name):
    folder = start_again(name, today, rig.jupyter_at, rig.home())

    assert_the_release_could_read(folder, name)


def test_waiting_reconnecting_and_the_gpus_print_every_field(rig):
    blocker = rig.take_all_a100s()
    client = rig.connect("login", "-G", "A100")
    client.event("queued", lambda event: event["starts_in"])
    assert printed(rig.gpunb("list", "--json").stdout, "list")[0]["state"] == "queued"
    printed(rig.gpunb("gpus", "login", "--json").stdout, "gpus")
    rig.on("login", f"scancel {blocker}")
    client.event("ready")

    assert rig.kill_ssh()

    client.event("ready", number=2)
    assert events_of(client) >= {"submitted", "queued", "ready", "reconnecting"}
