"""%gpuinfo --watch in a page is live, or else a table that says when it was read."""

import re

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.server.lab import WORKLOAD, Lab, Session
from tests.sidebar.notebook import WAIT, Notebook

pytestmark = pytest.mark.thorough

WATCH = "%reload_ext jupyterlab_gpu\n%gpuinfo --watch"


@pytest.fixture
def watch(gpus, start_lab, browser, tmp_path):
    def start(how, *more_cells):
        gpus.set(card(utilization=11))
        notebook = Notebook(start_lab(how), tmp_path, "watch.ipynb", WATCH, *more_cells)
        notebook.open(browser).wait_until_idle()
        notebook.run(0)
        shows(notebook, "11%")
        return notebook

    return start


def shows(notebook, reading, note=""):
    dated = re.compile(
        rf"{reading}.*As of \d{{4}}-\d\d-\d\d [\d:]{{8}} UTC[+-]\d{{4}}\. {note}", re.S
    )
    expect(notebook.cells.first.locator(".jp-OutputArea-output")).to_have_text(dated)


def test_it_updates_while_another_cell_runs_and_says_when_it_has_stopped(watch):
    busy = f"{WAIT}\n{WORKLOAD}; workload.hold(5120); wait(1)"
    notebook = watch(Lab, busy, "%gpuinfo --stop")

    notebook.run(1)
    shows(notebook, "5.0 GiB")
    notebook.has_prompts("[1]:", "[*]:", "[ ]:")
    notebook.let_run(1)
    notebook.run(2)

    shows(notebook, "5.0 GiB", "No longer updated")
    notebook.save()
    notebook.tab.reload()
    shows(notebook, "5.0 GiB", "No longer updated")


def test_it_keeps_its_table_and_time_when_the_kernel_dies_and_in_the_saved_file(watch):
    notebook = watch(Lab, "import os; os._exit(1)")

    notebook.run(1)
    notebook.tab.dialog.get_by_role("button").last.click()
    shows(notebook, "11%")
    (output,) = notebook.save()[0]["outputs"]
    notebook.tab.reload()

    shows(notebook, "11%")
    assert output["data"].keys() == {"text/plain", "text/html"}


def test_in_a_session_a_table_that_changed_since_the_save_is_live_after_a_reload(gpus, watch):
    notebook = watch(Session)
    notebook.save()
    gpus.set(card(utilization=22))
    shows(notebook, "22%")

    notebook.tab.reload()
    notebook.tab.wait_until_idle()
    gpus.set(card(utilization=33))

    shows(notebook, "33%")
