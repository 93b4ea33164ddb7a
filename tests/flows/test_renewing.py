"""`gpunb renew`: a session goes on in another job, at the same address."""

import re
import signal

import pytest

from tests.flows.renewing import (
    GRID_ENGINE,
    LAB,
    SLURM,
    Page,
    await_standby,
    keep_busy,
    renew,
)
from tests.waiting import wait_for

SERVE = """import http.server, threading
server = http.server.HTTPServer(("127.0.0.1", 6006), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()"""


def start(rig, site, *options):
    client = rig.connect(*site, *LAB, *options)
    return client, client.event("ready")


@pytest.mark.each_slurm
def test_now_moves_from_a_slice_to_two_cards_once_no_cell_runs(rig):
    client, first = start(rig, SLURM, "--mig", "--forward", "6006")
    jupyter = rig.jupyter(client)
    let_it_finish = keep_busy(rig, jupyter)

    job = renew(rig, SLURM, "--now", "-G", "A100:2")

    await_standby(rig, first["session"])
    (row,) = rig.sessions(*SLURM)
    assert (row["job_id"], row["state"], row["next_job_id"]) == (first["job_id"], "running", job)
    assert "once no cell is running" in rig.gpunb("list", *SLURM).stdout
    assert jupyter.status()["job"]["id"] == first["job_id"]
    let_it_finish()
    second = client.event("ready", number=2)
    assert (second["url"], second["session"]) == (first["url"], first["session"])
    assert (second["job_id"], second["node"], second["gpus"]) == (job, "besso", "A100:2")
    assert jupyter.where() == ("besso", "0,1")
    jupyter.run(SERVE)
    forwarded = rig.jupyter_at("http://127.0.0.1:6006/?token=none")
    assert forwarded.request("GET", "go").status_code == 200
    assert not {"ended", "reconnecting"} & {event["event"] for event in client.events()}

    wait_for(lambda: rig.jobs() == [f"gpunb-{first['session']}.2"], rig.jobs)
    (row,) = rig.sessions(*SLURM)
    assert (row["session"], row["job_id"], row["next_job_id"]) == (first["session"], job, None)
    log = rig.gpunb("logs", *SLURM, first["job_id"]).stdout
    assert re.findall("^=== Job (.*)", log, re.M) == [first["job_id"], job]
    cells = rig.gpunb("logs", *SLURM, "--cells").stdout
    assert cells.index("\nbusy\n") < cells.index("| import http.server")
    assert rig.gpunb("shell", *SLURM, "--", "hostname").stdout == "besso\n"


@pytest.mark.each_slurm
@pytest.mark.parametrize(
    ("site", "launch"),
    [(GRID_ENGINE, "qrsh"), (GRID_ENGINE, "qsub"), (SLURM, "sbatch"), (SLURM, "srun")],
)
@pytest.mark.thorough
def test_the_next_job_waits_for_this_one_and_is_queued_only_once(rig, site, launch):
    client, first = start(rig, site, "--launch", launch)
    follower = rig.start("logs", *site, "-f")

    job = renew(rig, site)

    assert renew(rig, site) == job
    assert len(rig.jobs()) == 2
    assert f"it follows job {first['job_id']}" in rig.gpunb("list", *site).stdout
    assert not (rig.folder(first["session"] + ".2") / "started.json").exists()
    rig.kill("jupyter-lab")
    second = client.event("ready", number=2)
    assert (second["url"], second["job_id"]) == (first["url"], job)
    assert rig.jupyter(client).status()["job"]["id"] == job
    wait_for(lambda: f"=== Job {job}\n" in follower.stdout, follower)

    renew(rig, site)
    assert rig.gpunb("stop", *site).status == 0
    assert client.event("ended")["reason"] == "stopped"
    assert rig.jobs() == []
    assert follower.finish().stderr.endswith("The session was stopped.\n")
    assert [row["reason"] for row in rig.sessions(*site)] == ["stopped"]


def test_a_page_renews_and_cancels_through_the_client_and_release_ends_both(rig):
    client, first = start(rig, SLURM)
    page = Page(rig, first["url"])
    assert page.until(lambda state: state["phase"] == "serving")["may_renew"]
    assert Page(rig, first["url"], "wrong").receive() == {"type": "elsewhere", "reason": "replaced"}

    assert rig.jupyter(client).request("GET", "jupyterlab-gpu/v1/client").status_code == 204

    assert page.ask("renew", now=False) is None
    assert page.state["next"]["words"] == f"it follows job {first['job_id']}"
    assert page.ask("cancel") is None
    assert (page.state["next"], len(rig.jobs())) == (None, 1)

    assert "no next job" in rig.gpunb("renew", *SLURM, "--cancel").stdout
    job = renew(rig, SLURM)  # from another terminal
    assert rig.gpunb("renew", *SLURM, "--cancel", "--time", "2h").status == 2
    assert "Nothing was stopped" in rig.gpunb("stop", *SLURM, job).stderr
    page.until(lambda state: state["next"])
    cancelled = rig.gpunb("renew", *SLURM, "--cancel").stdout
    assert cancelled == f"Cancelled job {job}. Job {first['job_id']} goes on.\n"
    page.until(lambda state: not state["next"])

    job = renew(rig, SLURM)
    assert page.until(lambda state: state["next"])["next"]["job_id"] == job
    rig.jupyter(client).request("POST", "jupyterlab-gpu/v1/release").raise_for_status()

    assert page.until(lambda state: state["ending"])["ending"]["reason"] == "stopped"
    assert client.finish().status == 0
    wait_for(lambda: rig.jobs() == [], rig.jobs)


@pytest.mark.thorough
def test_a_next_job_that_is_refused_or_fails_leaves_the_current_one_alone(rig):
    client, first = start(rig, SLURM, "--pre", "test ! -e ~/broken")
    jupyter, page = rig.jupyter(client), Page(rig, first["url"])
    jupyter.run("kept = 1")

    refused = rig.gpunb("renew", *SLURM, "--now", "-G", "A100:9")
    assert refused.status == 1
    assert f"Job {first['job_id']} goes on" in refused.stderr

    (rig.home() / "broken").touch()
    rig.gpunb("renew", *SLURM, "--now")
    page.until(lambda state: state["next"] and "--pre" in state["next"]["words"])

    assert page.state["next"]["state"] == "failed"
    assert "did not take over" in rig.gpunb("list", *SLURM).stdout
    assert jupyter.evaluate("kept") == 1
    assert [row["job_id"] for row in rig.sessions(*SLURM)] == [first["job_id"]]
    assert [event["event"] for event in client.events()].count("ready") == 1


@pytest.mark.thorough
def test_another_request_replaces_the_queued_job_but_a_bad_one_does_not(rig):
    client, first = start(rig, SLURM)
    queued = renew(rig, SLURM)

    refused = rig.gpunb("renew", *SLURM, "-G", "A100:9")
    assert (refused.status, f"Job {queued} keeps its place" in refused.stderr) == (1, True)
    longer = renew(rig, SLURM, "-t", "3h")

    assert rig.on("login", "squeue -h -t pending -o '%i %l'") == f"{longer} 3:00:00"
    assert rig.sessions(*SLURM)[0]["next_job_id"] == longer
    renew(rig, SLURM, "--now")
    assert client.event("ready", number=2)["time_limit"] == 3 * 3600
    assert client.event("ready", number=2)["url"] == first["url"]
    again = rig.gpunb("connect", *SLURM, *LAB, "--detach")
    assert f"Found {first['session']}, which began with this request" in again.stdout + again.stderr


@pytest.mark.thorough
def test_on_grid_engine_a_typo_costs_no_place_and_a_shell_learns_of_a_move(rig):
    client, first = start(rig, GRID_ENGINE, "--k20")
    queued = renew(rig, GRID_ENGINE)

    refused = rig.gpunb("renew", *GRID_ENGINE, "--gres", "bogus")

    assert (refused.status, f"Job {queued} keeps its place" in refused.stderr) == (1, True)
    shell = rig.start("shell", *GRID_ENGINE, "--", "sh", "-c", "touch ~/begun; sleep 600")
    wait_for((rig.home() / "begun").exists, "the shell")
    renew(rig, GRID_ENGINE, "--now", "--k40")
    assert f"Job {first['job_id']} has ended, and the session goes on" in shell.finish().stderr
    client.event("ready", number=2)


@pytest.mark.thorough
def test_between_two_jobs_a_client_waits_and_the_queued_one_can_be_changed(rig):
    client, first = start(rig, SLURM, "--mig")
    page = Page(rig, first["url"])
    rig.take_all_a100s()
    waiting = renew(rig, SLURM, "--a100")

    rig.on("login", f"scancel {first['job_id']}")

    state = page.until(lambda state: state["phase"] == "waiting" and state["next"])
    assert state["next"]["job_id"] == waiting
    assert [(row["job_id"], row["state"]) for row in rig.sessions(*SLURM)] == [(waiting, "queued")]
    assert "does not answer yet" in rig.gpunb("url", *SLURM).stderr
    replacing = renew(rig, SLURM, "--time", "3h")
    page.until(lambda state: state["next"] and state["next"]["job_id"] == replacing)
    wait_for(lambda: f"replaced job {waiting}." in client.stderr, client.__str__)
    client.signal(signal.SIGTERM)
    assert "ends 30m after it starts" in client.finish().stderr
    again = rig.start("attach", *SLURM, "--json", "--no-browser")
    again.event("queued")
    Page(rig, first["url"]).until(lambda state: state["phase"] == "waiting" and state["next"])

    job = renew(rig, SLURM, "--mig")

    assert (again.event("ready")["job_id"], again.event("ready")["url"]) == (job, first["url"])
    assert rig.gpunb("stop", *SLURM).status == 0


def test_an_ended_session_comes_back_at_its_address_with_a_new_token(rig):
    client, first = start(rig, SLURM)
    client.signal(signal.SIGINT)
    client.finish()

    assert "with a new token" in rig.gpunb("renew", *SLURM).stdout
    again = rig.start("attach", *SLURM, "--json", "--no-browser")

    old, new = rig.jupyter(client), rig.jupyter(again)
    assert (new.base, new.token != old.token) == (old.base, True)
    assert new.request("GET", "api/status").ok
    assert not old.request("GET", "api/status").ok
    assert Page(rig, first["url"]).receive()["reason"] == "replaced"
    assert rig.gpunb("stop", *SLURM).status == 0


@pytest.mark.thorough
@pytest.mark.parametrize("is_standing_by", [False, True])
def test_a_next_job_that_nobody_takes_up_gives_its_gpus_back(rig, is_standing_by):
    client, first = start(rig, SLURM)
    if is_standing_by:
        keep_busy(rig, rig.jupyter(client))
    else:
        client.signal(signal.SIGINT)
        client.finish()
    renew(rig, SLURM, "--now")
    folder = rig.folder(first["session"] + ".2")
    wait_for((folder / ("heartbeat" if is_standing_by else "ready.json")).exists, "its start")

    assert (folder / "unattended").read_text() == "1800"
    (folder / "unattended").write_text("1")

    wait_for(lambda: len(rig.jobs()) == is_standing_by, rig.jobs)
    assert "not taken up within 30 minutes" in rig.gpunb("list", *SLURM).stdout
    assert rig.sessions(*SLURM)[0]["reason"] == (None if is_standing_by else "idle")


@pytest.mark.thorough
@pytest.mark.parametrize("site", [SLURM, GRID_ENGINE], ids=["slurm", "gridengine"])
def test_with_no_client_an_idle_session_takes_its_queued_job_with_it(rig, site):
    client, _ = start(rig, site, "--idle-timeout", "25s")
    let_it_finish = keep_busy(rig, rig.jupyter(client))
    client.signal(signal.SIGTERM)
    renew(rig, site)

    let_it_finish()

    wait_for(lambda: rig.jobs() == [], rig.jobs)
    assert [row["reason"] for row in rig.sessions(*site)] == ["idle"]


@pytest.mark.thorough
def test_a_session_moves_away_from_a_job_that_is_suspended(rig):
    client, first = start(rig, SLURM)
    rig.on("login", f"scontrol suspend {first['job_id']}")
    rig.undo.callback(rig.remove_private_folders, "besso")  # Slurm kills it outright

    job = renew(rig, SLURM, "--now")

    assert client.event("ready", lambda ready: ready["job_id"] == job)["url"] == first["url"]
    wait_for(lambda: len(rig.jobs()) == 1, rig.jobs)


@pytest.mark.thorough
def test_a_move_works_through_a_home_that_shows_files_late(rig):
    rig.delay_home()
    client, _ = start(rig, SLURM, "--mig")
    jupyter = rig.jupyter(client)
    jupyter.run("kept = 42", kernel=jupyter.notebook("work.ipynb"))

    renew(rig, SLURM, "--now", "--a100")

    assert client.event("ready", number=2)["node"] == "besso"
    assert jupyter.run("print(kept)", kernel=jupyter.notebook("work.ipynb")).endswith("42\n")


@pytest.mark.thorough
def test_what_cannot_be_renewed_says_why(rig):
    rig.take_all_a100s()
    rig.gpunb("connect", *SLURM, "--detach")
    assert "not ready yet" in rig.gpunb("renew", *SLURM).stderr
    assert "no next job" in rig.gpunb("renew", *SLURM, "--cancel").stdout
    rig.gpunb("stop", *SLURM)

    rig.gpunb("submit", *SLURM, "--name", "batch", "--", "true")
    assert "only a notebook session" in rig.gpunb("renew", *SLURM, "batch").stderr
    rig.gpunb("stop", *SLURM, "batch")

    client = rig.connect("solo", "--devices", "0")
    client.event("ready")
    assert "Add --now" in rig.gpunb("renew", "solo").stderr
    renew(rig, ["solo"], "--now", "--devices", "2")
    assert client.event("ready", number=2)["cuda_visible_devices"] == "2"


@pytest.mark.thorough
def test_a_new_session_tells_an_old_tab_why_its_own_ended_and_where_its_cells_are(rig):
    client, first = start(rig, SLURM)
    rig.jupyter(client).run("print('once')")
    client.signal(signal.SIGTERM)
    client.finish()
    rig.on("login", f"scancel {first['job_id']}")
    wait_for(lambda: rig.jobs() == [], rig.jobs)

    _, second = start(rig, SLURM)

    assert second["local_port"] == first["local_port"]
    assert Page(rig, first["url"]).receive() == {"type": "elsewhere", "reason": "cancelled"}
    said = rig.gpunb("logs", *SLURM, "--cells").stderr
    assert f"gpunb logs {first['session']} --cells" in said
