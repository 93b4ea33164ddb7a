"""The panel's list of who holds the memory."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.server.lab import WORKLOAD, Session
from tests.sidebar.tab import Tab
from tests.waiting import PATIENCE

pytestmark = pytest.mark.thorough


def test_notebooks_of_one_name_are_told_apart_and_in_view_on_a_laptop(gpus, start_lab, browser):
    gpus.set(*[card()] * 4)
    lab = start_lab(Session)
    kernels = []
    for folder in ("exp1", "exp2"):
        (lab.home / folder).mkdir()
        kernels.append(lab.notebook(f"{folder}/train.ipynb"))
        lab.run(f"{WORKLOAD}; workload.hold(1024)", kernel=kernels[-1])
    job = {"id": "17", "time_limit": 7200, "time_left": 3600}
    tab = Tab(browser, lab, pretend=lambda status: status["job"].update(job))
    tab.page.set_viewport_size({"width": 1280, "height": 800})
    tab.show()

    expect(tab.holders).to_contain_text([f"train.ipynb1 GiBin exp{n}/" for n in (1, 2)])
    expect(tab.holders.last).to_be_in_viewport(ratio=1)
    expect(tab.cards.first).to_be_in_viewport(ratio=1)

    tab.holders.get_by_role("button", name="Shut down exp2/train.ipynb").click()
    expect(tab.dialog).to_contain_text("exp2/train.ipynb")
    tab.answer("Shut Down")

    expect(tab.holders).to_have_count(1)
    assert [each["id"] for each in lab.request("GET", "api/kernels").json()] == kernels[:1]


def test_a_process_is_ended_only_on_asking_and_killed_only_on_asking_again(
    gpus, start_lab, browser
):
    gpus.set(card())
    tab = Tab(browser, start_lab()).show()
    deaf = "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)"

    def cross(process):
        tab.holders.get_by_role("button", name=re.compile(rf"End .*pid {process.pid}\)")).click()
        expect(tab.dialog).to_contain_text(f"(pid {process.pid})")

    with (
        gpus.running("workload.hold(64)") as willing,
        gpus.running(f"{deaf}; workload.hold(64)") as stubborn,
    ):
        cross(stubborn)
        tab.answer("End Process")
        expect(tab.dialog).to_contain_text("was asked to end, and had not")
        tab.answer("Kill")
        assert stubborn.wait(PATIENCE) == -signal.SIGKILL

        cross(willing)
        tab.answer("Cancel")
        cross(willing)
        assert willing.poll() is None
        tab.answer("End Process")
        assert willing.wait(PATIENCE) == -signal.SIGTERM

        expect(tab.panel).to_contain_text("No process is using these GPUs")
        expect(tab.notices).to_have_count(0)
        expect(tab.dialog).to_have_count(0)


def test_a_kernels_work_is_added_up_and_memory_that_nobody_holds_is_listed(
    gpus, start_lab, browser
):
    gpus.set(card(used=8192))
    lab = start_lab()
    tab = Tab(browser, lab).show()
    expect(tab.holders).to_have_text(["Not traced to a process8 GiBcuda:0"])
    expect(tab.panel).not_to_contain_text("No process")
    gpus.set(card(utilization=80))
    expect(tab.panel).to_contain_text("The driver lists no process.")

    lab.notebook("train.ipynb")
    program = f"{WORKLOAD}; workload.hold(512); print(flush=True); input()"
    with_a_child = (
        f"{WORKLOAD}; workload.hold(512); from subprocess import PIPE, Popen\n"
        f"child = Popen([sys.executable, '-c', {program!r}], stdin=PIPE, stdout=PIPE)\n"
        "child.stdout.readline()"
    )
    pids = lab.evaluate("(os.getpid(), child.pid)", after=with_a_child)

    for each, together in ((20, 40), (70, 100)):
        gpus.set(card(utilization=together, sample=[f"{pid} {each}" for pid in pids]))
        expect(tab.holders).to_have_text([f"train.ipynb1 GiBcuda:0 ({together}% busy)"])
