"""A notification follows the facts, however JupyterLab's drawing of it is timed."""

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.server.lab import Session
from tests.sidebar.tab import Tab

# React pauses after 5 ms of work, until a MessagePort wakes it. Here drawing takes that long.
SLOW_REACT = """() => {
    const now = performance.now.bind(performance);
    performance.now = () => now() + (document.querySelector('.Toastify__toast') ? 5 : 0);
    const post = MessagePort.prototype.postMessage;
    MessagePort.prototype.postMessage = function (...given) {
        setTimeout(() => post.apply(this, given), 200);
    };
}"""
HOLD_TIMERS = """() => {
    const [set, held] = [window.setTimeout, []];
    window.setTimeout = (run, ms, ...rest) => ms ? set(run, ms, ...rest) : held.push(run) && 0;
    window.releaseTimers = () => {
        window.setTimeout = set;
        held.forEach(run => set(run));
    };
}"""


@pytest.fixture
def job():
    return {"id": "17", "time_limit": 3600, "time_left": 16 * 60}


@pytest.fixture
def tab(gpus, start_lab, browser, job):
    gpus.set(card())
    lab = start_lab(Session)
    lab.notebook("work.ipynb")
    tab = Tab(browser, lab, "lab/tree/work.ipynb", lambda status: status["job"].update(job))
    tab.wait_until_idle()
    expect(tab.status_item).to_be_visible()
    return tab


@pytest.mark.thorough
def test_a_change_is_shown_though_it_comes_while_the_notification_is_drawn(tab, job):
    tab.page.evaluate(SLOW_REACT)

    job["time_left"] = 15 * 60

    expect(tab.notices).to_contain_text("documents are saved")


@pytest.mark.thorough
def test_a_notification_goes_though_it_is_taken_down_in_the_middle_of_a_change(tab, job):
    job["time_left"] = 15 * 60
    expect(tab.notices).to_contain_text("documents are saved")
    count = tab.page.locator(".jp-Notification-Status-Text")
    expect(count).to_have_text("1")

    tab.page.evaluate(HOLD_TIMERS)
    tab.type_in_cell("changed = 1")
    job["time_left"] = 3000  # an administrator has extended it
    expect(count).to_have_text("0")
    tab.page.evaluate("releaseTimers()")

    expect(tab.notices).to_have_count(0)
