import os
from pathlib import Path

import nbclient
import nbformat
import pytest
from traitlets.config import Config

from tests.driver.simulator import card

TOUR = Path(__file__).parents[2] / "docs/tour.ipynb"


@pytest.mark.thorough
def test_the_tour_runs_from_top_to_bottom(gpus, tmp_path):
    gpus.set(card(), card())
    notebook = nbformat.read(TOUR, as_version=4)
    sockets = Config(KernelManager={"transport": "ipc", "ip": os.fspath(tmp_path / "k")})

    client = nbclient.NotebookClient(notebook, config=sockets)
    client.execute(env=gpus.environ(), cwd=os.fspath(tmp_path))

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)
    for said in (
        "cuda:1 is Simulated GPU",
        "\nFix: ",
        "Wall time",
        "aten::mm",
        "optimizer",
        "Peak",
    ):
        assert said in shown
