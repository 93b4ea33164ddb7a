"""What the user is told when Slurm's cgroup kills a process for lack of memory."""

import json

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE
from tests.sidebar.notebook import WAIT, Notebook
from tests.waiting import wait_for

pytestmark = pytest.mark.usefixtures("cgroups")

HOG = "data = open('/dev/zero', 'rb').read(2**30)"
# This holds the GIL, so the kernel may die before it has said that the cell began.
SUDDEN_HOG = "data = b'x' * 2**30"
CHILD = f'import subprocess, sys; subprocess.run([sys.executable, "-c", "{HOG}"], check=True)'
CAUSE = "was killed because the job ran out of memory."
ADVICE = (
    "Its limit is 600 MiB of RAM, for all of its processes together. "
    "Start a job with more, such as --mem 2G."
)


def connect(rig, *options):
    return rig.jupyter(rig.connect("grete", "--host", "login", "--mem", "600M", *options))


def latest(jupyter):
    return jupyter.status()["out_of_memory"]


def restarts(rig):
    (log,) = rig.home().glob(".gpunb/sessions/*/log")
    return log.read_text().count("restarting kernel")


@pytest.mark.parametrize("module", ["jupyterlab", "jupyterlab-oldest"])
@pytest.mark.thorough(after=1)
def test_a_killed_kernel_is_explained_under_its_cell_and_in_the_sidebar(rig, browser, module):
    jupyter = connect(rig, "-m", module)
    notebook = Notebook(jupyter, rig.home(), "train.ipynb", "print('fine')", HOG, "print('never')")
    tab = notebook.open(browser).show()
    assert latest(jupyter) is None

    notebook.run_all()

    notebook.shows(1, f"OutOfMemory: The kernel {CAUSE} {ADVICE}")
    expect(tab.panel).to_contain_text(f"The kernel of train.ipynb {CAUSE} {ADVICE}")
    expect(tab.notices).to_contain_text(f"The kernel of train.ipynb {CAUSE}")
    tab.answer("Ok")  # JupyterLab's own notice of the restart
    tab.wait_until_idle()
    notebook.has_prompts("[1]:", "[2]:", "[ ]:")  # the killed cell's count comes from the record
    outputs = [[each["output_type"] for each in cell["outputs"]] for cell in notebook.save()]
    assert outputs == [["stream"], ["error"], []]


@pytest.mark.thorough
def test_a_killed_child_is_explained_and_a_later_kill_is_not_blamed_on_memory(rig, browser):
    jupyter = connect(rig)
    suicide = "wait('kill'); os.kill(os.getpid(), 9)"
    notebook = Notebook(jupyter, rig.home(), "loader.ipynb", WAIT, CHILD)
    tab = notebook.open(browser).show()

    notebook.run_all()

    expect(notebook.cells.nth(1)).to_contain_text(
        f"While this cell ran, a process {CAUSE} {ADVICE}"
    )
    expect(tab.panel).to_contain_text(f"A process other than a kernel {CAUSE} {ADVICE}")
    assert restarts(rig) == 0
    before = latest(jupyter)

    notebook.let_run("kill")
    jupyter.run(f"print('now', flush=True); time.sleep(0.2); {suicide}", until="now\n")

    wait_for(lambda: restarts(rig), "the kernel to restart")
    assert jupyter.evaluate("'wait' in globals()") is False
    assert latest(jupyter) == before
    assert "OutOfMemory" not in rig.gpunb("logs", "grete", "--host", "login", "--cells").stdout


@pytest.mark.thorough
@pytest.mark.each_slurm
def test_a_wrapped_kernel_that_is_killed_while_nobody_watches_is_explained_in_the_record(rig):
    start = f'{SOFTWARE}/jupyter/bin/python -m ipykernel -f "$0"; exit'
    spec = {"argv": ["bash", "-c", start, "{connection_file}"], "display_name": "Wrapped"}
    rig.write("alice", ".local/share/jupyter/kernels/wrapped/kernel.json", json.dumps(spec))
    jupyter = connect(rig)
    kernel = jupyter.request("POST", "api/kernels", json={"name": "wrapped"}).json()["id"]

    jupyter.run(f"import sys; sys.setswitchinterval(60); {SUDDEN_HOG}", until="", kernel=kernel)

    wait_for(lambda: restarts(rig), "the kernel to restart")
    assert latest(jupyter)["message"] == f"A kernel {CAUSE} {ADVICE}"
    cells = ("logs", "grete", "--host", "login", "--cells")
    wait_for(lambda: f"The kernel {CAUSE} {ADVICE}" in rig.gpunb(*cells).stdout, "the record")


@pytest.mark.thorough
@pytest.mark.parametrize("module", ["jupyterlab", "apps/gcc/tensorflow/1.11.0-py36-gpu"])
def test_a_submitted_notebook_has_the_reason_under_each_cell(rig, module):
    empty = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [{**empty, "source": each} for each in (CHILD.replace("True", "False"), "pass", HOG)]
    notebook = {"nbformat": 4, "nbformat_minor": 2, "metadata": {}, "cells": cells}
    rig.write("alice", "a.ipynb", json.dumps(notebook))

    done = rig.gpunb("submit", "login", "-m", module, "--mem", "600M", "--wait", "--", "a.ipynb")

    assert (done.status, f"The kernel {CAUSE} {ADVICE}" in done.stdout) == (1, True), str(done)
    (copy,) = rig.home().glob("a.*.ipynb")
    child, fine, killed = (cell["outputs"] for cell in json.loads(copy.read_text())["cells"])
    assert child[-1]["text"] == [f"While this cell ran, a process {CAUSE} {ADVICE}\n"]
    assert (fine, killed[-1]["evalue"]) == ([], f"The kernel {CAUSE} {ADVICE}")


@pytest.mark.thorough
def test_a_killed_kernel_stays_in_the_sidebar_when_a_child_is_killed_just_after_it(rig):
    jupyter = connect(rig)
    jupyter.run(HOG, until="")
    wait_for(lambda: restarts(rig), "the kernel to restart")
    first = wait_for(lambda: latest(jupyter), "the news")

    jupyter.run(CHILD.replace("True", "False"))

    cells = ("logs", "grete", "--host", "login", "--cells")
    wait_for(lambda: "While this cell ran" in rig.gpunb(*cells).stdout, "the child's kill")
    assert latest(jupyter) == first


@pytest.mark.thorough
def test_a_kill_is_told_under_shell_and_in_a_job_that_goes_on_to_succeed(rig):
    small, hog = ("login", "--mem", "600M"), ("python3", "-c", HOG)

    killed = rig.gpunb("shell", *small, "--new", "--", *hog)
    went_on = rig.gpunb("submit", *small, "--wait", "--", "sh", "-c", '"$@"; :', "sh", *hog)

    assert (killed.status, went_on.status) == (137, 0)
    assert f"gpunb: The command {CAUSE} {ADVICE}" in killed.stderr
    assert "The job finished. At some point, one of its processes was killed" in went_on.stderr
