"""Variables come along through a real `gpunb renew`, on the test cluster."""

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.flows.cases import each_jupyterlab
from tests.flows.renewing import SLURM, renew
from tests.sidebar.notebook import Notebook as NotebookInPage
from tests.variables.jobs import Notebook

DEFINE = """
import numpy as np
whole = np.zeros(4)
half, log = whole[2:], open("log", "w")
globals()["<b>bold"] = 1
def total():
    return float(whole.sum())
print("defined")"""
USE = "half += 1; print(total())"
SUMMARY = "5 variables came back from the last job: np, whole, half, <b>bold, total."
LEFT_OUT = "Left out: log (an open file)."


def move(rig, client, *options):
    renew(rig, SLURM, "--now", *options)
    client.event("ready", number=2)


@pytest.mark.long
@each_jupyterlab
@pytest.mark.thorough
def test_an_open_notebook_says_what_came_back_before_any_cell_runs(rig, browser, module):
    client = rig.connect(*SLURM, "--module", module)
    notebook = NotebookInPage(rig.jupyter(client), rig.home(), "kept.ipynb", DEFINE, USE)
    tab = notebook.open(browser)
    note = tab.page.locator(".jp-gpu-Variables")
    notebook.run_all()
    notebook.shows(1, "2.0\n")
    expect(note).to_have_count(0)

    move(rig, client)

    expect(note.locator("p")).to_have_text([SUMMARY, LEFT_OUT])
    expect(note.get_by_text(LEFT_OUT)).to_be_in_viewport(ratio=1)
    notebook.cells.nth(1).locator(".cm-content").press("Control+Enter")
    notebook.shows(1, "4.0\n")
    expect(notebook.cells.nth(1).locator(".jp-InputPrompt")).to_have_text("[1]:")
    note.get_by_role("button", name="Close").click()
    expect(note).to_have_count(0)


@pytest.mark.long
@pytest.mark.thorough
@each_jupyterlab
def test_a_notebook_that_is_opened_later_has_them_until_its_kernel_restarts(rig, browser, module):
    client = rig.connect(*SLURM, "--module", module)
    jupyter = rig.jupyter(client)
    Notebook(jupyter, "kept.ipynb").run(DEFINE)
    notebook = NotebookInPage(jupyter, rig.home(), "kept.ipynb", USE)
    move(rig, client)

    tab = notebook.open(browser)
    notebook.run_all()

    notebook.shows(0, "2.0\n")
    expect(tab.page.locator(".jp-gpu-Variables p")).to_have_text([SUMMARY, LEFT_OUT])
    tab.menu("Kernel", "Restart Kernel…")
    tab.dialog.locator(".jp-mod-accept").click()
    expect(tab.page.locator(".jp-gpu-Variables")).to_have_count(0)


@pytest.mark.long
@pytest.mark.thorough
@each_jupyterlab
def test_any_client_is_told_under_its_first_cell_even_by_an_old_python(rig, module):
    for python in ("python36", "python27"):
        rig.add_kernel(python, [SOFTWARE / python / "bin/python"])
    client = rig.connect(*SLURM, "--module", module, "--mig")
    jupyter, kernels = rig.jupyter(client), ("python3", "python36", "python27")
    for kernel in kernels:
        Notebook(jupyter, f"{kernel}.ipynb", kernel).run(DEFINE if kernel == "python3" else "x = 1")

    move(rig, client, "-G", "A100:2")

    new, *old = (Notebook(jupyter, f"{kernel}.ipynb", kernel) for kernel in kernels)
    first = new.run(USE)
    assert (first.stdout, first.stderr) == ("2.0\n", f"gpunb: {SUMMARY}\n{LEFT_OUT}\n")
    assert new.evaluate("__import__('os').environ['CUDA_VISIBLE_DEVICES']") == "0,1"
    for notebook, version in zip(old, ("3.6", "2.7"), strict=True):
        first = notebook.run("print('x' in globals())")
        assert first.stdout == "False\n"
        assert f"the kernel has Python {version}, and keeping variables needs 3.8" in first.stderr
    assert list(rig.home().glob(".gpunb/sessions/*/variables/*")) == []


@pytest.mark.thorough
def test_a_move_to_a_job_with_less_memory_leaves_out_only_what_cannot_fit(rig, cgroups):
    client = rig.connect(*SLURM, "--module", "jupyterlab", "--mem", "2G")
    jupyter = rig.jupyter(client)
    Notebook(jupyter, "kept.ipynb").run("import numpy as np; x, big = 43, np.ones(6 * 10**7)")

    move(rig, client, "--mem", "500M")

    first = Notebook(jupyter, "kept.ipynb").run("assert x == 43")
    assert "Left out: big (this job has too little RAM for it)." in first.text
