"""What an open page says and does when its job ends or cannot be reached, in real Chromium."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.flows.background import kill_background
from tests.flows.cases import ZREK, each_jupyterlab
from tests.sidebar.notebook import WAIT, Notebook
from tests.sidebar.tab import Tab
from tests.waiting import wait_for


def open_notebook(rig, browser, client):
    """With the sidebar closed, and a clock that the test can put forward."""
    browser.clock.install()
    notebook = Notebook(rig.jupyter(client), rig.home(), "a.ipynb", "print('kept')", WAIT)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.shows(0, "kept\n")
    return notebook, tab


def assert_has_ended(tab, why, session, dialogs=()):
    expect(tab.banner).to_contain_text(why)
    expect(tab.banner.locator("code")).to_have_text(re.compile(f"gpunb renew .*{session}"))
    expect(tab.status_item).to_have_text("Job ended")
    expect(tab.page.get_by_text("| Disconnected")).to_be_visible()
    expect(tab.page.get_by_role("button", name="Keep")).to_have_count(0)
    assert tab.asks_in_ten_minutes() == []
    assert tab.dialogs_shown() == list(dialogs)


@pytest.mark.long
@pytest.mark.thorough(after=1)
@each_jupyterlab
def test_a_cancelled_jobs_page_says_so_and_leaves_the_next_session_alone(rig, browser, module):
    client = rig.connect("login", "--module", module)
    ready = client.event("ready")
    notebook, tab = open_notebook(rig, browser, client)
    tab.command("New Terminal")
    expect(tab.page.locator(".xterm-screen")).to_be_visible()
    tab.page.get_by_role("tab", name="a.ipynb").click()

    rig.on("login", f"scancel {ready['job_id']}")

    expect(tab.banner).to_contain_text("The job was cancelled")
    expect(tab.banner).to_contain_text("This tab has no unsaved edits")
    client.finish()
    again = rig.connect("login", "--module", module).event("ready")
    assert again["local_port"] == ready["local_port"]
    notebook.cells.first.locator(".cm-content").fill("print('typed afterwards')")
    tab.page.keyboard.press("Shift+Enter")
    expect(tab.notices.filter(has_text="not run: the job has ended")).to_be_visible()
    assert notebook.text(0) == "kept\n"
    expect(tab.banner).to_contain_text("Not saved: a.ipynb")
    tab.banner.get_by_role("button", name="Show Unsaved").click()
    expect(tab.panel).to_contain_text(re.compile("The job was cancelled.*a.ipynb"))
    assert_has_ended(tab, "The job was cancelled", ready["session"])
    assert ready["session"] not in (rig.folder(again["session"]) / "log").read_text()


@pytest.mark.thorough
@each_jupyterlab
@pytest.mark.parametrize(
    ("arguments", "ending", "why"),
    [
        (("login",), "stop", "The session was stopped"),
        (ZREK, "qdel", "The job .*(killed|vanished|gone)"),
        (("login", "--idle-timeout", "45s"), None, "The session was idle"),
        ((*ZREK, "--time", "120s"), None, "The job reached its time limit"),
    ],
    ids=["stop", "qdel", "idle", "time-limit"],
)
def test_a_page_says_why_its_job_ended(rig, browser, module, arguments, ending, why):
    client = rig.connect(*arguments, "--module", module)
    ready = client.event("ready")
    _, tab = open_notebook(rig, browser, client)

    if ending == "stop":
        rig.gpunb("stop", "login")
    elif ending == "qdel":
        rig.on("login", f"qdel {ready['job_id']}")

    client.event("ended")
    assert_has_ended(tab, re.compile(why), ready["session"])
    expect(tab.notices.filter(has_text="The job ends")).to_have_count(0)


@pytest.mark.thorough
@each_jupyterlab
@pytest.mark.parametrize("how", ["Release", "Shut Down"])
def test_ending_it_in_one_tab_tells_the_other(rig, browser, module, how):
    client = rig.connect("login", "--module", module)
    session = client.event("ready")["session"]
    notebook, other = open_notebook(rig, browser, client)
    tab = Tab(browser, notebook.jupyter, "lab/workspaces/second").show()

    if how == "Release":
        tab.release()
    else:
        tab.menu("File", "Shut Down")
        tab.dialog.get_by_role("button", name="Shut Down").click()

    client.event("ended")
    assert_has_ended(other, "released" if how == "Release" else "shut down", session)
    if how == "Release":
        expect(tab.panel).to_contain_text("The session was stopped")
        assert tab.dialogs_shown() == ["Release the GPUs?"]


@pytest.mark.thorough
@each_jupyterlab
def test_a_page_that_was_cut_off_at_the_end_is_told_on_its_return(rig, browser, module):
    client = rig.connect("login", "--module", module)
    ready = client.event("ready")
    _, tab = open_notebook(rig, browser, client)

    rig.cut_link()
    assert rig.kill_ssh()
    expect(tab.banner).to_contain_text("lost its connection")
    rig.on("login", f"scancel {ready['job_id']}")
    wait_for(lambda: not rig.jobs(), "the job to end")
    rig.restore_link()

    assert_has_ended(tab, "The job was cancelled", ready["session"])


@pytest.mark.thorough
@each_jupyterlab
@pytest.mark.parametrize("verb", ["attach", "open", "connect"])
def test_with_no_client_it_claims_no_ending_until_one_tells_it(rig, browser, module, verb):
    client = rig.connect("login", "--module", module, "--time", "5m")
    ready = client.event("ready")
    _, tab = open_notebook(rig, browser, client)

    client.signal(signal.SIGTERM)
    client.finish()
    expect(tab.banner.get_by_role("heading")).to_contain_text("This computer is not attached")
    expect(tab.banner.locator("code")).to_contain_text("gpunb open")
    tab.show().panel.get_by_role("button", name="Renew").click()
    expect(tab.dialog.locator("code")).to_have_text(re.compile(f"gpunb renew .*{ready['session']}"))
    tab.answer("Close")
    asked = tab.asks_in_ten_minutes()
    assert [url for url in asked if not url.endswith("/v1/client")] == []
    expect(tab.banner).to_contain_text(re.compile("time limit passed at .*is not attached"))
    expect(tab.status_item).to_have_text("GPUs offline")

    rig.gpunb("stop", "login")
    if verb == "connect":
        rig.connect("login", "--module", module).event("ready")
    else:
        rig.gpunb(verb, "login", ready["session"], "--no-browser")

    assert_has_ended(tab, "The session was stopped", ready["session"], ["Renew the session"])


@pytest.mark.thorough
def test_a_new_background_process_tells_a_tab_of_an_end_that_the_last_one_missed(rig, browser):
    client = rig.connect("login", "--module", "jupyterlab/4", "--background").finish()
    _, tab = open_notebook(rig, browser, client)
    kill_background(rig)
    expect(tab.banner).to_contain_text("This computer is not attached")
    rig.on("login", f"scancel {client.event('ready')['job_id']}")
    wait_for(lambda: not rig.jobs(), rig.jobs)

    rig.gpunb("list")

    expect(tab.banner).to_contain_text("cancelled")


@pytest.mark.thorough
@each_jupyterlab
def test_a_suspended_job_is_called_that(rig, browser, module):
    client = rig.connect("login", "--module", module)
    job = client.event("ready")["job_id"]
    notebook, tab = open_notebook(rig, browser, client)

    rig.on("login", f"scontrol suspend {job}")
    expect(tab.banner).to_contain_text("The scheduler has suspended the job")
    expect(tab.status_item).to_have_text("Job suspended")
    rig.on("login", f"scontrol resume {job}")

    expect(tab.banner).to_have_count(0)
    notebook.cells.first.locator(".cm-content").fill("print(wait.__name__)")
    tab.page.keyboard.press("Shift+Enter")
    notebook.shows(0, "wait\n")
    assert tab.dialogs_shown() == []
