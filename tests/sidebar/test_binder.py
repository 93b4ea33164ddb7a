"""Binder's own steps, after its `pip install`, run here by hand."""

import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.lab import BIN, Lab
from tests.sidebar.tab import Tab

ROOT = Path(__file__).parents[2]


class Binder(Lab):
    def _command(self):
        return ["binder/start", *super()._command()]


@pytest.mark.thorough
def test_binder_opens_the_tour_beside_the_panel(gpus, start_lab, browser, tmp_path):
    for folder in ("binder", "tests/driver"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    environ = gpus.environ(PATH=f"{BIN}:/usr/bin:/bin")
    subprocess.run("binder/postBuild", cwd=tmp_path, env=environ, check=True)

    tab = Tab(browser, start_lab(Binder, libraries=()))

    expect(tab.cards).to_contain_text(
        ["GPU 2 in nvidia-smiSimulated", "GPU 3 in nvidia-smiSimulated"]
    )
    tab.wait_until_idle()
    tab.menu("Run", "Run All Cells")
    expect(tab.fact("Utilisation")).to_have_text(["100%", "0%"])
    expect(tab.fact("Memory").last).to_have_text("20 / 80 GiB")
    expect(tab.holders).to_contain_text(["tour.ipynb"])
