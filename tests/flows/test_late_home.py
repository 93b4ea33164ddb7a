"""Sessions over a home folder that each machine caches, so that new files show late."""

import signal

import pytest

pytestmark = pytest.mark.thorough


@pytest.fixture(autouse=True)
def late_home(rig):
    rig.delay_home()


def test_a_file_that_a_machine_has_looked_for_stays_missing_for_a_while(rig):
    look = "test -e /home/alice/new && echo there || echo missing"
    from_elsewhere = f"touch {rig.home()}/new"

    assert rig.on("login", f"{look}; {from_elsewhere}; {look}").split() == ["missing"] * 2
    assert rig.on("besso", look) == "there"


@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_a_session_starts_and_stops(rig, site):
    client = rig.connect(site, "--host", "login")
    assert rig.jupyter(client).where() == ("besso", "0")

    assert rig.gpunb("stop", site, "--host", "login").status == 0

    assert rig.jobs() == []
    assert (client.event("ended")["reason"], client.finish().status) == ("stopped", 0)


@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_a_jupyter_that_shuts_down_or_is_interrupted_is_not_taken_for_killed(rig, site):
    shut, interrupted = (rig.connect(site, "--host", "login", "--name", n) for n in ("a", "b"))
    interrupted.event("ready")

    assert rig.jupyter(shut).request("POST", "api/shutdown").ok
    interrupted.signal(signal.SIGINT)

    assert (shut.event("ended")["reason"], shut.finish().status) == ("shutdown", 0)
    assert (interrupted.event("ended")["reason"], interrupted.finish().status) == ("stopped", 0)


@pytest.mark.parametrize("status", [0, 7])
@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_wait_has_all_of_a_jobs_output_and_its_status(rig, site, status):
    script = f"echo first; sleep 2; echo last; exit {status}"

    done = rig.gpunb("submit", site, "--host", "login", "--wait", "--", "sh", "-c", script)

    assert (done.status, done.stdout) == (status, "first\nlast\n"), done
    (job,) = rig.sessions(site, "--host", "login")
    assert job["exit_status"] == status


@pytest.mark.parametrize("site", ["grete", "zrek"])
def test_a_job_that_fails_as_it_starts_says_why(rig, site):
    said = rig.connect(site, "--host", "login", "--pre", "echo the cause >&2; false").failure()

    assert "the cause" in said
    assert rig.jobs() == []
