"""A session's name is enough, and its user is told what becomes of it."""

import shutil

import pytest

from tests.cluster.codes import Codes
from tests.flows.background import background_log, background_pids, hold
from tests.flows.cases import each_ssh
from tests.waiting import wait_for

HELD = ("--detach", "--scheduler-arg=--hold", "--json")
LAB = """
[sites.lab]
host = "login"
notify_command = 'echo "$GPUNB_EVENT|$GPUNB_TITLE|$GPUNB_MESSAGE" >> ~/said'
"""


def queue(rig, *arguments):
    return rig.gpunb("connect", *arguments, *HELD).event("submitted")


def rows(rig, *arguments):
    return {each["name"]: each for each in rig.sessions(*arguments)}


def said(rig):
    path = rig.home("dev") / "said"
    return path.read_text().splitlines() if path.exists() else []


def notice(rig, event, seconds=120):
    def look():
        return next((line for line in said(rig) if line.startswith(f"{event}|")), None)

    return wait_for(look, lambda: f"{event} among {said(rig)}\n{background_log(rig)}", seconds)


def test_a_name_is_enough_from_start_to_end_and_can_be_used_again(rig):
    rig.configure('[sites.lab]\nhost = "solo"\n')
    ready = hold(rig, "lab", "--host", "login", "--name", "exp")

    assert rig.gpunb("shell", "EXP", "--", "hostname").stdout == f"{ready['node']}\n"
    assert rows(rig)["exp"]["attached"] == "background"
    line = rig.gpunb("list").stdout.splitlines()[1].split()
    assert line[:3] == ["exp", "lab", "running"]
    assert "background" in line
    rig.cut_link()
    assert rig.gpunb("url", "exp").stdout == ready["url"].replace("/lab?", "/?") + "\n"
    rig.restore_link()
    assert rig.gpunb("stop", "exp").status == 0
    assert "Jupyter" in rig.gpunb("logs", "exp").stdout
    assert "exp (stopped)" in rig.gpunb("list").stdout
    assert "The session was stopped." in rig.gpunb("list", "--all").stdout

    again = queue(rig, "login", "--name", "exp")["session"]
    assert f"Stopped {again}." in rig.gpunb("stop", "exp").stdout


@pytest.mark.thorough
def test_sessions_from_another_computer_are_known_once_they_have_been_seen(rig):
    state = rig.home("dev") / ".local/state/gpunb"
    first = queue(rig, "login", "--name", "exp")
    shutil.rmtree(state)
    assert rows(rig, "login")["exp"]["attached"] is None
    assert rows(rig)["exp"]["state"] == "queued"

    rig.on("login", f"scancel {first['job_id']}")
    as_it_was = shutil.copytree(state, state.with_name("copy"))
    second = queue(rig, "login", "--name", "exp")["session"]
    rig.on("laptop", "cd .local/state; rm -r gpunb; cp -r copy gpunb", "dev")
    shutil.rmtree(as_it_was)

    assert f"Stopped {second}." in rig.gpunb("stop", "exp").stdout


@pytest.mark.thorough
def test_a_session_that_the_last_release_started_is_found_by_its_name(rig, released):
    started = released("connect", "grete", "--host", "login", "--name", "old", *HELD).finish()

    assert f"Stopped {started.event('submitted')['session']}." in rig.gpunb("stop", "old").stdout


@pytest.mark.thorough
def test_renew_by_name_changes_resources_and_brings_an_ended_session_back(rig):
    rig.configure('[sites.lab]\nhost = "solo"\n[sites.lab.profiles.two]\ngpus = "A100:2"\n')
    hold(rig, "lab", "--host", "login", "--name", "exp")
    assert rig.gpunb("stop", "exp").status == 0

    renewed = rig.gpunb("renew", "exp", "--two", "-t", "20m")

    assert "To attach: gpunb attach exp\n" in renewed.stdout, renewed
    assert rows(rig)["exp"]["gpus"] == "A100:2"
    assert rig.gpunb("open", "--no-browser").status == 0
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
def test_a_site_that_wants_a_code_does_not_hide_the_others_and_the_user_is_told_once(rig):
    rig.configure(LAB.replace('"login"', '"solo"'))
    for name in ("one", "two"):
        hold(rig, "lab", "--name", name, "-G", "0")
    hold(rig, "login", "--name", "three")
    codes = Codes(rig, "solo", with_password=False)
    rig.kill_ssh()

    assert notice(rig, "login").endswith(("Run: gpunb open one", "Run: gpunb open two"))
    listed = rig.gpunb("list")
    states = {line.split()[0]: line for line in listed.stdout.splitlines()}
    assert (listed.status, " running " in states["three"]) == (1, True)
    assert all(word in states["one"] for word in (" unknown ", " needs-login "))

    terminal = rig.terminal()
    terminal.sendline("gpunb list")
    terminal.expect("One-time password")
    terminal.sendintr()
    terminal.expect("needs-login")
    assert terminal.exit_status() == 130
    terminal.sendline("gpunb open one --no-browser")
    codes.log_in(terminal)
    assert terminal.exit_status() == 0
    assert rig.gpunb("stop", "--all").status == 0
    assert len(said(rig)) == 1


@pytest.mark.thorough
def test_list_makes_no_login_for_what_was_stopped_here_but_does_for_any_other_end(rig):
    def list_afresh(*options):
        rig.kill_ssh()
        logins = rig.watch_logins()
        return rig.gpunb("list", *options).stdout, logins("Accepted")

    queue(rig, "login", "--name", "exp")
    assert rig.gpunb("stop", "exp").status == 0
    assert list_afresh() == (
        "No session is live.\n\nEnded in the last day: exp (stopped).\n"
        "To see them: gpunb list --all\n",
        0,
    )
    assert rows(rig)["exp"]["reason"] == "stopped"

    job = hold(rig, "login", "--name", "other")["job_id"]
    rig.on("login", f"scancel {job}")
    wait_for(lambda: not background_pids(rig), "the background process to see the end")
    printed, logins = list_afresh()
    assert ("cancelled" in printed, logins) == (True, 1)
    printed, logins = list_afresh()
    assert ("other (ended), exp (stopped)" in printed, logins) == (True, 0)


@pytest.mark.thorough
def test_after_a_reboot_the_user_is_told_that_a_code_is_needed(rig):
    rig.configure(LAB)
    hold(rig, "lab", "--name", "exp")
    Codes(rig, "login", with_password=False)
    rig.on("laptop", "pkill -9 -u 2000")

    assert rig.gpunb("list").status == 1

    assert notice(rig, "login").endswith("Run: gpunb open exp")
    rig.undo.close()
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough(after=1)
@each_ssh
def test_a_mistyped_name_is_answered_with_the_right_one(rig, ssh):
    queue(rig, "login", "--name", "exp")

    assert "Did you mean the session 'exp'?" in rig.gpunb("stop", "epx", "--ssh", ssh).stderr
    assert rig.gpunb("stop", "exp").status == 0


@pytest.mark.thorough
@pytest.mark.long
def test_a_batch_job_that_waited_rings_when_it_starts_and_when_it_ends(rig):
    rig.configure(LAB)
    terminal = rig.terminal()
    terminal.sendline("gpunb submit lab --name exp --scheduler-arg=--hold --wait -- false")
    terminal.expect(r"as job (\d+)")
    job = terminal.match[1]
    terminal.expect(r"Queued for (2[2-9]s|[3-5]\ds|\d+m)")

    rig.on("login", f"scontrol release {job}")

    assert (terminal.exit_status(), terminal.count("\a")) == (1, 2)
    assert sorted(line.split("|")[1] for line in said(rig)) == [
        "gpunb: exp has ended",
        "gpunb: exp has started",
    ]


@pytest.mark.thorough
@pytest.mark.timeout(600)
def test_a_held_session_tells_of_its_limit_and_of_an_end_that_was_not_wanted(rig):
    rig.configure(LAB)
    hold(rig, "lab", "--name", "going", "-G", "A100", "-t", "3m")
    ending = hold(rig, "lab", "--name", "exp", "-G", "A100", "-t", "3m")
    following = rig.gpunb("renew", "going", "--json").event("submitted")["job_id"]

    wait_for(lambda: len(said(rig)) == 2, lambda: said(rig), 180)
    messages = {line.split()[1]: line for line in said(rig)}
    assert "exp reaches its time limit in 1m" in messages["exp"]
    assert messages["exp"].endswith("gpunb renew exp")
    assert messages["going"].endswith(f"It goes on in job {following}.")

    assert rig.gpunb("stop", "going").status == 0
    rig.on("login", f"scancel {ending['job_id']}")
    assert "exp has ended|The job was cancelled" in notice(rig, "ended")
    assert len(said(rig)) == 3


@pytest.mark.thorough
@pytest.mark.timeout(900)
def test_a_limit_that_was_raised_brings_no_warning_at_the_old_one(rig):
    """The job hears of it within five minutes, which is before this one's warning is due."""
    rig.configure(LAB)
    raised = hold(rig, "lab", "--name", "raised", "-G", "A100", "-t", "11m")
    hold(rig, "lab", "--name", "plain", "-G", "A100", "-t", "12m")
    rig.on("login", f"scontrol update job={raised['job_id']} TimeLimit=120")

    assert "gpunb: plain reaches" in notice(rig, "time-limit", 480)
    assert rig.gpunb("stop", "--all").status == 0
    assert len(said(rig)) == 1
