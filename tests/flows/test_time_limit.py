"""A notebook trains into a real time limit, and goes on in the next job as if nothing happened."""

import json
import subprocess

import pytest
from playwright.sync_api import expect

from tests.flows.renewing import GRID_ENGINE, LAB, SLURM, renew
from tests.sidebar.notebook import Notebook
from tests.waiting import wait_for

SET_UP = """import json, os, time, torch
torch.manual_seed(0)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Dropout(0.2), torch.nn.Linear(32, 1))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
losses = []

def step():
    inputs = torch.randn(16, 8)
    loss = (model(inputs) - inputs.sum(1, keepdim=True)).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())"""
# An interrupt in the middle of a step would leave half of it done, so it is taken between two.
TRAIN = """import signal
try:
    while not os.path.exists("enough"):
        interrupts = []
        usual = signal.signal(signal.SIGINT, lambda *_: interrupts.append(1))
        step()
        signal.signal(signal.SIGINT, usual)
        if interrupts:
            raise KeyboardInterrupt
        time.sleep(0.2)
finally:
    print(f"stopped after {len(losses)} steps")"""
FINISH = """for _ in range(20):
    step()
with open("losses.json", "w") as file:
    json.dump(losses, file)"""


@pytest.mark.thorough
@pytest.mark.long
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("site", "request_"),
    [(SLURM, ("-t", "2m", "--mem", "4G")), (GRID_ENGINE, ("-t", "150s"))],
    ids=["slurm", "gridengine"],
)
def test_the_losses_equal_those_of_an_unbroken_run(rig, browser, lightning, site, request_):
    client = rig.connect(*site, *LAB, "--venv", lightning, *request_)
    first, jupyter = client.event("ready"), rig.jupyter(client)
    notebook = Notebook(jupyter, rig.home(), "train.ipynb", SET_UP, TRAIN, FINISH)
    tab = notebook.open(browser)
    tab.page.evaluate("window.neverReloaded = true")
    job = renew(rig, site)
    notebook.run_all()

    wait_for(lambda: "stopped after" in notebook.text(1), lambda: notebook.text(1), 200)
    steps = int(notebook.text(1).partition("stopped after ")[2].split()[0])
    assert steps > 10
    assert client.event("ready", number=2)["job_id"] == job
    assert "stopped after" in (rig.home() / "train.ipynb").read_text()
    expect(tab.show().fact("Job ID")).to_have_text(job)
    tab.wait_until_idle()
    notebook.cells.nth(2).locator(".cm-content").click()
    tab.page.keyboard.press("Control+Enter")

    rig.wait_for_file(rig.home() / "losses.json", lambda text: text.endswith("]"))
    unbroken = f"{SET_UP}\nfor _ in range({steps + 20}): step()\nprint(json.dumps(losses))"
    expected = subprocess.check_output([lightning / "bin/python", "-c", unbroken])
    assert json.loads((rig.home() / "losses.json").read_text()) == json.loads(expected)
    assert tab.page.evaluate("window.neverReloaded")
    assert client.event("ready", number=2)["url"] == first["url"]
    expect(tab.dialog).to_have_count(0)
    ended = json.loads((rig.folder(first["session"]) / "ended.json").read_text())
    assert ended["reason"] == "time-limit"


@pytest.mark.thorough
@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_tab_whose_job_ran_out_of_time_says_that_its_variables_were_saved(rig, browser):
    client = rig.connect(*GRID_ENGINE, *LAB, "-t", "150s")
    notebook = Notebook(rig.jupyter(client), rig.home(), "work.ipynb", "answer = 42")
    tab = notebook.open(browser)
    notebook.run_all()

    expect(tab.banner).to_contain_text("Your variables were saved", timeout=240_000)

    assert client.event("ended")["reason"] == "time-limit"
