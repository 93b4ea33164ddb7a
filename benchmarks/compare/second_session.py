"""An ordinary morning: a new session, in a browser that has had one before, on the slow link.

JupyterLab reopens the notebook of the day before, and the user runs its first cell.
"""

import contextlib
import json
import random
import shutil
import socket
import tempfile
import time
from functools import partial
from typing import NamedTuple
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from benchmarks.cluster import bytes_moved
from tests.sidebar.tab import QUIET
from tests.waiting import PATIENCE

from . import contestants
from .link import SLOW, over
from .report import interleaved, show

CELL = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [], "execution_count": None}
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 5,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    "cells": [{**CELL, "source": "import os; print('ran in', os.getpid())"}],
}
SETTINGS = ".jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification"
SHOWS_NOTEBOOK = "document.querySelector('.jp-Notebook .cm-content')"
HAS_KERNEL = "document.querySelector('#jp-main-statusbar').textContent.includes('| Idle')"
SHOWS_RESULT = "document.querySelector('.jp-OutputArea-output')"


class Morning(NamedTuple):
    page_seconds: float
    page_kilobytes: float
    seconds_to_result: float


def page_and_first_cell(rig, rounds):
    rig.write("alice", f"{SETTINGS}.jupyterlab-settings", json.dumps(QUIET))
    rig.write("alice", "work.ipynb", json.dumps(NOTEBOOK))
    ways = {"the recipe": partial(contestants.recipe, rig), "gpunb": contestants.connect}
    with over(rig, SLOW), rig.network("laptop"), contextlib.ExitStack() as stack:
        playwright = stack.enter_context(sync_playwright())
        measures = {}
        for name, way in ways.items():
            browser = stack.enter_context(_browser_with_disk_cache(playwright))
            _open_notebook_once(rig, browser, way)
            measures[name] = partial(_morning, rig, browser, way)
        mornings = interleaved(measures, 2 * rounds)

    def each(field):
        return {name: [getattr(it, field) for it in all_of] for name, all_of in mornings.items()}

    show("The page in a second session, slow link", each("page_seconds"))
    show("Its bytes, up to the first cell's result", each("page_kilobytes"), "kB", 0)
    show("Command to the first cell's result", each("seconds_to_result"))


@contextlib.contextmanager
def _browser_with_disk_cache(playwright):
    program = shutil.which("chromium-headless-shell")
    with tempfile.TemporaryDirectory() as profile:
        browser = playwright.chromium.launch_persistent_context(profile, executable_path=program)
        with contextlib.closing(browser):
            yield browser


def _open_notebook_once(rig, browser, way):
    contestants.settle(rig)
    with way() as url, browser.new_page() as page:
        contestants.await_answer(rig, url)

        def lists_notebook(response):
            return (
                response.request.method == "PUT" and "notebook:work" in response.request.post_data
            )

        with page.expect_response(lists_notebook):  # the workspace is being saved
            page.goto(url.replace("/lab?", "/lab/tree/work.ipynb?"))


def _morning(rig, browser, way):
    contestants.settle(rig)
    time.sleep(random.random())  # so that nobody is always in step with the scheduler
    began = time.monotonic()
    with way() as url:
        _await_listener(url)
        opened, bytes_before = time.monotonic(), bytes_moved()
        with browser.new_page() as page:
            page.goto(url, wait_until="commit")
            page.wait_for_function(SHOWS_NOTEBOOK, polling=20)
            shown = time.monotonic()
            page.wait_for_function(HAS_KERNEL, polling=20)
            page.locator(".jp-Notebook .cm-content").focus()
            page.keyboard.press("Control+Enter")
            page.wait_for_function(SHOWS_RESULT, polling=20)
            ran = time.monotonic()
            return Morning(shown - opened, (bytes_moved() - bytes_before) / 1000, ran - began)


def _await_listener(url):
    """A person sees the second terminal's prompt once ssh listens."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with (
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", urlsplit(url).port)),
        ):
            return
        time.sleep(0.005)
