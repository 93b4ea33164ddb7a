"""An open page carries on into its session's next job, in real Chromium on the test cluster."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import each_jupyterlab
from tests.flows.renewing import SLURM, Page, renew
from tests.sidebar.notebook import Notebook
from tests.sidebar.tab import Tab
from tests.waiting import wait_for

WHICH_JOB = "import os; print('job', os.environ['SLURM_JOB_ID'])"


def open_notebook(rig, browser, client):
    notebook = Notebook(rig.jupyter(client), rig.home(), "a.ipynb", WHICH_JOB, "")
    tab = notebook.open(browser)
    tab.page.evaluate("window.neverReloaded = true")
    tab.wait_until_idle()
    assert_runs_in(notebook, client.event("ready")["job_id"])
    return notebook, tab


def run_first_cell(notebook):
    notebook.cells.first.locator(".cm-content").click()
    notebook.tab.page.keyboard.press("Control+Enter")


def assert_runs_in(notebook, job):
    expect(notebook.tab.banner).to_have_count(0)
    run_first_cell(notebook)
    # A note of the variables that came along may come first.
    wait_for(lambda: notebook.text(0).endswith(f"job {job}\n"), lambda: notebook.text(0))


def session_paths(jupyter):
    return [session["path"] for session in jupyter.request("GET", "api/sessions").json()]


@pytest.mark.long
@pytest.mark.thorough(after=1)
@each_jupyterlab
def test_a_page_waits_between_two_jobs_and_then_carries_on(rig, browser, module):
    client = rig.connect(*SLURM, "--module", module)
    first = client.event("ready")["job_id"]
    notebook, tab = open_notebook(rig, browser, client)
    tab.show().renew("After This Job")
    expect(tab.panel).to_contain_text(f"The next job is queued: it follows job {first}")
    second = tab.fact("Next job ID").inner_text()
    expect(tab.panel.get_by_role("button", name="Renew")).to_have_count(0)
    rig.on("login", f"scontrol hold {second}; scancel {first}")

    expect(tab.banner).to_contain_text(re.compile("Waiting for the next job.*queued.*on hold"))
    expect(tab.status_item).to_have_text("Waiting for the next job")
    notebook.cells.last.locator(".cm-content").fill("typed_between = True")
    run_first_cell(notebook)
    expect(tab.notices.filter(has_text="The cell was not run")).to_be_visible()
    assert (notebook.text(0), notebook.prompts()[0]) == (f"job {first}\n", "[1]:")
    rig.on("login", f"scontrol release {second}")

    expect(tab.fact("Job ID")).to_have_text(second)
    expect(tab.page.locator(".jp-gpu-Variables")).to_contain_text("no time to save them")
    assert_runs_in(notebook, second)
    assert notebook.save()[1]["source"] == ["typed_between = True"]
    assert session_paths(notebook.jupyter) == ["a.ipynb"]
    rig.write("alice", "new.txt", "")
    tab.page.get_by_role("tab", name="File Browser").click()
    expect(tab.page.locator(".jp-DirListing-item", has_text="new.txt")).to_be_visible()
    assert tab.dialogs_shown() == ["Renew the session?"]
    assert tab.page.evaluate("window.neverReloaded")


@pytest.mark.thorough
@each_jupyterlab
def test_two_tabs_and_a_console_share_the_new_kernel_and_a_terminal_ends(rig, browser, module):
    client = rig.connect(*SLURM, "--module", module)
    notebook, tab = open_notebook(rig, browser, client)
    other = Tab(browser, notebook.jupyter, "lab/workspaces/second/tree/a.ipynb")
    other.wait_until_idle()
    other.command("New Console for Notebook")
    console = other.page.locator(".jp-CodeConsole")

    def run_in_console(code):
        console.locator(".jp-CodeConsole-input .cm-content").fill(code)
        other.page.keyboard.press("Shift+Enter")

    expect(console).to_contain_text("IPython")
    run_in_console("print(6 * 7, 'before')")
    expect(console).to_contain_text("42 before")
    tab.command("New Terminal")
    expect(tab.page.locator(".xterm-screen")).to_be_visible()
    tab.show().renew("Now")

    second = client.event("ready", number=2)["job_id"]
    expect(tab.fact("Job ID")).to_have_text(second)
    expect(tab.page.locator(".xterm-screen")).to_be_visible()
    tab.page.get_by_role("tab", name="a.ipynb").click()
    assert_runs_in(notebook, second)
    expect(other.banner).to_have_count(0)
    run_in_console(WHICH_JOB)
    expect(console).to_contain_text(re.compile(f"42 before.*job {second}", re.S))
    assert session_paths(notebook.jupyter) == ["a.ipynb"]
    assert len(notebook.jupyter.request("GET", "api/kernels").json()) == 1
    assert notebook.jupyter.request("GET", "api/terminals").json() == []
    assert (tab.dialogs_shown(), other.dialogs_shown()) == (["Renew the session?"], [])


@pytest.mark.thorough
@each_jupyterlab
def test_a_page_that_missed_the_whole_change_carries_on(rig, browser, module):
    client = rig.connect(*SLURM, "--module", module)
    ready = client.event("ready")
    notebook, tab = open_notebook(rig, browser, client)
    notebook.cells.last.locator(".cm-content").fill("input()")
    tab.page.keyboard.press("Control+Enter")
    expect(tab.page.locator(".jp-Stdin-input")).to_be_visible()
    client.signal(signal.SIGTERM)
    client.finish()
    expect(tab.banner).to_contain_text("This computer is not attached to the session")

    second = renew(rig, SLURM)
    rig.on("login", f"scancel {ready['job_id']}")
    wait_for((rig.folder(f"{ready['session']}.2") / "ready.json").exists, "the next job")
    rig.start("attach", *SLURM, "--json", "--no-browser").event("ready")

    assert_runs_in(notebook, second)
    assert "*" not in "".join(notebook.prompts())
    assert tab.dialogs_shown() == []
    assert tab.page.evaluate("window.neverReloaded")
    rig.gpunb("stop", *SLURM)


@pytest.mark.thorough
def test_the_next_job_can_be_cancelled_and_one_that_fails_is_reported(rig, browser):
    client = rig.connect(*SLURM, "--module", "jupyterlab/4", "--pre", "test ! -e ~/broken")
    first = client.event("ready")["job_id"]
    notebook, tab = open_notebook(rig, browser, client)

    tab.command("Renew Session")
    expect(tab.dialog.get_by_role("button", name="After This Job")).to_be_focused()
    tab.page.keyboard.press("Enter")
    tab.show()
    expect(tab.fact("Takes over")).to_have_text("after this job")
    tab.panel.get_by_role("button", name="Cancel").click()
    expect(tab.fact("Takes over")).to_have_count(0)
    wait_for(lambda: rig.on("login", "squeue -h -o %i") == first, "the next job to go")

    rig.write("alice", "broken", "")
    tab.renew("Now")

    expect(tab.panel).to_contain_text("The next job did not take over")
    expect(tab.notices.filter(has_text="This one goes on")).to_be_visible()
    expect(tab.panel.get_by_role("button", name="Renew")).to_be_visible()
    run_first_cell(notebook)
    wait_for(lambda: notebook.prompts()[0] == "[2]:", notebook.prompts)
    renew(rig, SLURM)
    expect(tab.notices.filter(has_text="This one goes on")).to_have_count(0)


@pytest.mark.thorough
@pytest.mark.parametrize("software", ["jupyter", "jupyter40"])
def test_notebook_7_carries_on_too_and_then_says_why_it_ended(rig, browser, software):
    (rig.home() / "only").mkdir()
    (rig.home() / "only/jupyter-notebook").symlink_to(SOFTWARE / software / "bin/jupyter-notebook")
    client = rig.connect(*SLURM, "-m", "", "--pre", "PATH=~/only:$PATH")
    notebook = Notebook(rig.jupyter(client), rig.home(), "a.ipynb", WHICH_JOB)
    tab = notebook.join(Tab(browser, notebook.jupyter, "notebooks/a.ipynb").show())
    expect(tab.page.locator(".jp-Toolbar-kernelName")).to_contain_text("Python")

    tab.renew("Now")

    second = client.event("ready", number=2)["job_id"]
    expect(tab.fact("Job ID")).to_have_text(second)
    assert_runs_in(notebook, second)
    rig.on("login", f"scancel {second}")
    expect(tab.banner).to_contain_text("The job was cancelled")
    assert tab.dialogs_shown() == ["Renew the session?"]


@pytest.mark.thorough
def test_a_tab_that_is_opened_between_two_jobs_waits_and_then_opens_jupyter(rig, browser):
    first = rig.connect(*SLURM, "--module", "jupyterlab").event("ready")
    second = renew(rig, SLURM)
    rig.on("login", f"scontrol hold {second}; scancel {first['job_id']}")
    Page(rig, first["url"]).until(lambda state: state["phase"] == "waiting")

    page = browser.new_page()
    page.goto(first["url"])
    expect(page.get_by_role("heading")).to_have_text("Waiting for the next job")
    rig.on("login", f"scontrol release {second}")

    expect(page.locator("#jp-main-dock-panel")).to_be_visible()
