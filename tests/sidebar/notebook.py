"""A notebook whose cells go on when the test lets them."""

import json

from playwright.sync_api import expect

from tests.sidebar.tab import Tab, set_settings
from tests.waiting import wait_for

WAIT = """import os, sys, time
def wait(step):
    sys.stdout.flush()
    open(f'reached-{step}', 'w').close()
    while not os.path.exists(f'go-{step}'):
        time.sleep(0.02)"""

# The page may draw only the cells, and the part of a long output, that are in sight.
SHOW_ALL = {"windowingMode": "none"}


class Notebook:
    def __init__(self, jupyter, folder, name, *sources, minor=5):
        self.jupyter, self.folder, self.name = jupyter, folder, name
        empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
        cells = [
            {**empty, "source": source, **({"id": f"cell-{place}"} if minor >= 5 else {})}
            for place, source in enumerate(sources)
        ]
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        content = {"nbformat": 4, "nbformat_minor": minor, "metadata": metadata, "cells": cells}
        file = {"type": "notebook", "content": content}
        jupyter.request("PUT", f"api/contents/{name}", json=file).raise_for_status()

    def open(self, browser):
        set_settings(self.jupyter, "@jupyterlab/notebook-extension:tracker", **SHOW_ALL)
        return self.join(Tab(browser, self.jupyter, f"lab/tree/{self.name}"))

    def join(self, tab, place=0):
        """`place` counts the notebooks that are open in the tab."""
        self.tab = tab
        self.cells = tab.page.locator(".jp-NotebookPanel").nth(place).locator(".jp-CodeCell")
        self.offers = tab.panel.locator(".jp-gpu-Offers li")
        return tab

    def run_all(self):
        self.tab.wait_until_idle()
        self.tab.menu("Run", "Run All Cells")

    def run(self, place):
        self.cells.nth(place).locator(".jp-InputPrompt").click()
        self.tab.page.keyboard.press("Control+Enter")

    def let_run(self, *steps, until=None):
        for step in steps:
            (self.folder / f"go-{step}").touch()
        if until:
            wait_for((self.folder / f"reached-{until}").exists, f"step {until}")

    def text(self, place):
        outputs = self.cells.nth(place).locator(".jp-OutputArea-output")
        return "".join(outputs.all_text_contents())

    def shows(self, place, text):
        wait_for(lambda: self.text(place) == text, lambda: f"{text!r}, not {self.text(place)!r}")

    def prompts(self):
        return self.cells.locator(".jp-InputPrompt").all_text_contents()

    def has_prompts(self, *prompts):
        wait_for(lambda: self.prompts() == list(prompts), self.prompts)

    def kernel_is(self, status):
        expect(self.tab.page.locator("#jp-main-statusbar")).to_contain_text(f"| {status}")

    def save(self):
        """Returns the cells in the file."""
        wait_for(self._saves_everything, f"{self.name} to be saved")
        return json.loads((self.folder / self.name).read_text())["cells"]

    def _saves_everything(self):
        """A cell's count comes after its output, and may change the notebook during a save."""
        with self.tab.page.expect_response(
            lambda answer: answer.request.method == "PUT" and self.name in answer.url
        ):
            self.tab.page.keyboard.press("Control+s")
        unsaved = self.tab.page.locator(".jp-mod-current.jp-mod-dirty")
        try:
            expect(unsaved).to_have_count(0, timeout=5000)
        except AssertionError:
            return False
        return True
