"""Warnings and Release: work is saved first, and never over a newer file."""

import os
import time

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.server.lab import Session
from tests.sidebar.tab import Tab
from tests.waiting import PATIENCE


@pytest.fixture
def lab(gpus, start_lab):
    gpus.set(card())
    lab = start_lab(Session)
    lab.notebook("work.ipynb")
    return lab


def on_disk(lab, name="work.ipynb"):
    return (lab.home / name).read_text()


def change_on_disk(lab, name="work.ipynb"):
    (lab.home / name).write_text(
        on_disk(lab, name).replace('"metadata": {}', '"metadata": {"a": 1}')
    )
    os.utime(lab.home / name, (time.time() + 60,) * 2)
    return on_disk(lab, name)


def another_tab_with_work(lab, browser):
    lab.notebook("other.ipynb")
    other = Tab(browser, lab, "lab/workspaces/other/tree/other.ipynb")
    other.type_in_cell("elsewhere = 1")
    expect(other.status_item).to_be_visible()


def test_at_15_and_5_minutes_it_warns_and_saves_but_never_over_a_newer_file(lab, browser):
    job = {"id": "17", "time_limit": 3600, "time_left": 16 * 60}
    tab = Tab(browser, lab, "lab/tree/work.ipynb", lambda status: status["job"].update(job)).show()
    tab.type_in_cell("first = 1")
    tab.page.keyboard.press("Control+Enter")  # or the kernel's first answer could change it later
    expect(tab.page.locator(".jp-InputPrompt").first).to_have_text("[1]:")
    assert "first" not in on_disk(lab)

    os.utime(lab.home / "work.ipynb", (time.time() + 30,) * 2)  # as a sync tool does
    job["time_left"] = 15 * 60
    expect(tab.notices).to_contain_text("The job ends within 15 minutes")
    expect(tab.notices).to_contain_text("documents are saved")
    assert "first = 1" in on_disk(lab)

    tab.type_in_cell("second = 2")
    expect(tab.notices).not_to_contain_text("saved")
    newer = change_on_disk(lab)
    job["time_left"] = 5 * 60
    expect(tab.notices.filter(has_text="The job ends within 5 minutes")).to_be_visible()
    expect(tab.notices.filter(has_text="work.ipynb: the file on disk is newer")).to_be_visible()
    assert on_disk(lab) == newer
    expect(tab.dialog).to_have_count(0)

    job["time_left"] = 3000  # an administrator has extended it
    expect(tab.notices.filter(has_text="The job ends")).to_have_count(0)


@pytest.mark.thorough
def test_after_half_an_hour_unused_it_suggests_a_release_until_work_starts(lab, gpus, browser):
    def half_an_hour_later(status):
        status["unused_for"] += 1799

    tab = Tab(browser, lab, pretend=half_an_hour_later).show()

    expect(tab.notices).to_contain_text("unused for 30 minutes")
    expect(tab.panel).to_contain_text("Release the GPUs if you are done")
    gpus.set(card(utilization=50))
    expect(tab.notices).to_have_count(0)
    expect(tab.panel).not_to_contain_text("if you are done")


def test_release_can_be_cancelled_stops_at_a_failed_save_and_saves_every_tab(lab, browser):
    another_tab_with_work(lab, browser)
    tab = Tab(browser, lab, "lab/tree/work.ipynb").show()
    tab.type_in_cell("here = 1")

    tab.command("Release GPUs")
    tab.answer("Cancel")
    assert "here" not in on_disk(lab)

    opened_at = (lab.home / "other.ipynb").stat().st_mtime_ns
    original, newer = on_disk(lab, "other.ipynb"), change_on_disk(lab, "other.ipynb")
    tab.release()
    expect(tab.dialog).to_contain_text("other.ipynb: the file on disk is newer")
    tab.answer("Cancel")
    assert on_disk(lab, "other.ipynb") == newer
    assert lab.status()["job"]

    (lab.home / "other.ipynb").write_text(original)
    os.utime(lab.home / "other.ipynb", ns=(opened_at, opened_at))
    tab.release()

    expect(tab.panel).to_contain_text("The GPUs were released")
    assert lab.process.wait(PATIENCE) == 0
    assert "here = 1" in on_disk(lab)
    assert "elsewhere = 1" in on_disk(lab, "other.ipynb")


@pytest.mark.thorough
def test_a_save_that_the_server_refuses_stops_a_release_unless_the_user_insists(lab, browser):
    another_tab_with_work(lab, browser)
    tab = Tab(browser, lab, "lab/tree/work.ipynb").show()
    tab.type_in_cell("here = 1")

    def over_quota(route):
        if route.request.method == "PUT":
            route.fulfill(status=500, json={"message": "Disk quota exceeded"})
        else:
            route.continue_()

    tab.page.route("**/api/contents/work.ipynb*", over_quota)
    tab.release()

    expect(tab.dialog).to_contain_text("work.ipynb: Disk quota exceeded")
    assert lab.status()["job"]
    tab.answer("Release Without Saving")
    expect(tab.panel).to_contain_text("The GPUs were released")
    assert lab.process.wait(PATIENCE) == 0
    assert "elsewhere = 1" in on_disk(lab, "other.ipynb")
