"""Idle release. Each kind of work must hold a session for longer than its timeout."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.sidebar.tab import Tab
from tests.waiting import wait_for

TIMEOUT = 8
WORKLOAD = f"import sys, time; sys.path.append('{SOFTWARE}/driver'); import workload"
UNTIL_DONE = "while not os.path.exists('done'): "
SLEEP = f"import os, time; print('go')\n{UNTIL_DONE}time.sleep(0.5)"
# By its own clock, so that a fast machine does not make it look idle.
FIFTH_OF_A_CORE = f"""import os, time
{UNTIL_DONE}
    end = time.process_time() + 0.01
    while time.process_time() < end: pass
    time.sleep(0.04)"""


def start(rig, *request, timeout=TIMEOUT):
    return rig.connect("login", "--idle-timeout", f"{timeout}s", *request)


@pytest.mark.long
def test_each_kind_of_work_holds_its_session_and_then_each_is_released(rig):
    def sleep_in_a_cell(client):
        # This server takes a kernel for idle once another page has connected to it.
        jupyter = rig.jupyter(client)
        jupyter.run(SLEEP, until="go\n")
        jupyter.websocket(f"api/kernels/{jupyter.kernel()}/channels").close()

    def compute_in_a_child(client):
        rig.jupyter(client).run(
            f"import subprocess; subprocess.Popen(['python3', '-c', {FIFTH_OF_A_CORE!r}])"
        )

    def leave_work_on_the_gpu(client):
        rig.jupyter(client).run(f"{WORKLOAD}; workload.hold(100); workload.launch(600)")

    jobs = {
        sleep_in_a_cell: start(rig, "-m", "jupyterlab-oldest"),
        compute_in_a_child: start(rig, "-G", "0"),
        leave_work_on_the_gpu: start(rig),
    }
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda work: work(jobs[work]), jobs))
    began = time.monotonic()

    # One that holds memory and does nothing starts later, and goes first.
    unused = start(rig, "--new")
    rig.jupyter(unused).run(f"{WORKLOAD}; workload.hold(1024)")
    assert unused.event("ended")["reason"] == "idle"
    assert time.monotonic() - began > TIMEOUT
    assert [client.status for client in jobs.values()] == [None] * 3

    rig.write("alice", "done", "")
    on_gpu = rig.jupyter(jobs[leave_work_on_the_gpu])
    on_gpu.request("DELETE", f"api/kernels/{on_gpu.kernel()}")
    assert [client.event("ended")["reason"] for client in jobs.values()] == ["idle"] * 3
    assert {each["reason"] for each in rig.sessions()} == {"idle"}
    assert "idle for its whole idle timeout" in rig.gpunb("list", "login").stdout


def test_gpus_that_cannot_be_read_count_as_busy(rig):
    # With no Jupyter, the supervisor has only the job's environment, which lacks this driver.
    rig.configure('[sites.login]\nidle_timeout = "2s"\n')
    for request in (("--name", "blind"), ("-G", "0")):
        hold = rig.start("shell", "login", "--new", *request, "--", "sleep", "600")
        wait_for(lambda: "Ready on" in hold.stderr, hold)  # noqa: B023

    assert hold.finish().status != 0
    assert "not idle while the GPUs cannot be read" in rig.gpunb("logs", "login", "blind").stdout
    assert [job.startswith("gpunb-blind") for job in rig.jobs()] == [True]


@pytest.mark.long
@pytest.mark.thorough
def test_an_open_page_is_warned_and_can_keep_it_but_its_polls_cannot(rig, browser):
    client = start(rig, timeout=16)
    jupyter = rig.jupyter(client)
    jupyter.run(SLEEP, until="go\n")
    tab = Tab(browser, jupyter)
    rig.write("alice", "done", "")
    warning = tab.notices.filter(has_text="will be released")

    tab.answer_notice("Keep")

    wait_for(lambda: jupyter.status()["job"]["idle_left"] is None, "the clock to start again")
    expect(warning).to_have_count(0)
    expect(warning).to_have_count(1)
    assert client.event("ended")["reason"] == "idle"
