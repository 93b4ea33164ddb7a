"""Cells that print while no page listens, in real Chromium on the test cluster."""

import json
import signal

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import STATE
from tests.flows.cases import each_jupyterlab
from tests.sidebar.notebook import WAIT, Notebook
from tests.waiting import wait_for

COUNT = f"""{WAIT}
import matplotlib.pyplot as plt
for n in range(1, 2001):
    print(n, flush=True)
    time.sleep(0.002)
    if n % 200 == 0:
        wait(n)
plt.plot([1, 2, 3]);"""


def numbers(last):
    return "".join(f"{n}\n" for n in range(1, last + 1))


@pytest.mark.long
@pytest.mark.thorough(after=1)
@each_jupyterlab
def test_a_cell_holds_every_number_once_whatever_becomes_of_the_page(rig, browser, module):
    client = rig.connect("login", "--module", module)
    notebook = Notebook(rig.jupyter(client), rig.home(), "count.ipynb", COUNT, "print('next')")
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.shows(0, numbers(200))

    rig.cut_link()
    notebook.let_run(200, until=400)
    client.event("reconnecting")
    rig.restore_link()
    notebook.shows(0, numbers(400))

    # What the silent link had taken is lost with it, and the count goes on as the page returns.
    rig.cut_link()
    notebook.let_run(400, until=600)
    assert rig.kill_ssh()
    rig.restore_link()
    notebook.let_run(600, 800, until=1000)
    notebook.shows(0, numbers(1000))

    notebook.save()
    notebook.let_run(1000, 1200)
    tab.page.reload()
    notebook.shows(0, numbers(1400))
    assert notebook.prompts() == ["[*]:", "[*]:"]
    notebook.let_run(1400)
    notebook.shows(0, numbers(1600))

    tab.page.close()
    on_disk = (rig.home() / "count.ipynb").read_text()
    notebook.let_run(1600, 1800, 2000)
    wait_for(lambda: "\nnext\n" in rig.gpunb("logs", "login", "--cells").stdout, "the last cell")
    assert (rig.home() / "count.ipynb").read_text() == on_disk
    tab = notebook.open(browser)

    notebook.shows(1, "next\n")
    expect(tab.page.locator(".jp-OutputArea-output img")).to_have_count(1)
    notebook.shows(0, numbers(2000))
    wait_for(lambda: notebook.prompts() == ["[1]:", "[2]:"], notebook.prompts)
    count, after = notebook.save()
    assert [output["output_type"] for output in count["outputs"]] == ["stream", "display_data"]
    assert (count["execution_count"], after["execution_count"]) == (1, 2)


TICKS = """import time
print('go', flush=True)
while True:
    time.sleep(0.05)
    print(time.time(), flush=True)"""


def test_a_killed_jobs_cells_are_printed_to_the_last_moment(rig):
    client = rig.connect("login")
    jupyter = rig.jupyter(client)
    kernel = jupyter.notebook("night.ipynb")
    jupyter.run("print('early')", kernel=kernel)
    follower = rig.start("logs", "login", "--cells", "-f")
    jupyter.run(TICKS, until="go\n", kernel=kernel)
    wait_for(lambda: follower.stdout.count("\n1") > 40, follower)

    rig.undo.callback(rig.remove_private_folders, "besso")  # nothing is left alive to do so
    kill = "pkill -STOP -u alice; pkill -KILL -u alice -f reaper.py; pkill -KILL -u alice"
    killed_at = float(rig.on("besso", f"{kill}; date +%s.%N"))

    client.finish()
    printed = rig.gpunb("logs", "login", "--cells").stdout
    assert "=== /home/alice/night.ipynb  [1]" in printed
    assert "| print('early')\nearly\n" in printed
    *_, last, state = printed.splitlines()
    assert state == "[It had not finished.]"
    assert killed_at - float(last) < 2
    assert follower.finish().stdout == printed.removesuffix(f"{state}\n")
    (file,) = rig.folder(client.event("ready")["session"]).glob("cells.*")
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.thorough
def test_a_follower_prints_each_line_once_though_the_file_is_replaced(rig):
    client = rig.connect("login")
    jupyter, folder = rig.jupyter(client), rig.folder(client.event("ready")["session"])
    jupyter.run("print('first')")
    follower = rig.start("logs", "login", "--cells", "-f")
    wait_for(lambda: "\nfirst\n" in follower.stdout, follower)

    churn = f"""import os, time, IPython.display as d
while os.path.exists('.gpunb/sessions/{folder.name}/cells.1.jsonl'):
    d.display({{'image/png': 'A' * 900_000}}, raw=True, clear=True); time.sleep(0.2)
print('last')"""
    jupyter.run(churn)

    wait_for(lambda: "\nlast\n" in follower.stdout, follower)
    assert follower.stdout.count("\nfirst\n") == 1
    client.signal(signal.SIGINT)
    assert follower.finish().status == 0


@pytest.mark.thorough
def test_a_full_disk_stops_the_file_and_nothing_else(rig):
    small = STATE / "small"
    rig.on("login", f"install -d -o alice -m 700 {small}/alice")
    rig.configure(f"[sites.login]\nstate_dir = '{small}/alice'\n")
    jupyter = rig.jupyter(rig.connect("login"))
    jupyter.run("print('room')")
    wait_for(lambda: "\nroom\n" in rig.gpunb("logs", "login", "--cells").stdout, "the record")

    rig.on("login", f"cat /dev/zero >{small}/filler || true")
    assert jupyter.run("print('x' * 100_000)") == "x" * 100_000 + "\n"

    wait_for(lambda: "on disk stops here" in rig.gpunb("logs", "login").stdout, "the warning")
    assert jupyter.evaluate("6 * 7") == 42
    assert "\nroom\n" in rig.gpunb("logs", "login", "--cells").stdout
    (small / "filler").unlink()


@pytest.mark.thorough
def test_a_setting_turns_the_record_off(rig):
    rig.configure("[sites.login]\nrecord_cells = false\n")
    client = rig.connect("login")
    rig.jupyter(client).run("print('private')")
    client.signal(signal.SIGINT)
    client.finish()

    assert list(rig.folder(client.event("ready")["session"]).glob("cells*")) == []
    refusal = rig.gpunb("logs", "login", "--cells")
    assert (refusal.status, "record_cells = false" in refusal.stderr) == (1, True)


@pytest.mark.long
@pytest.mark.thorough
def test_a_later_session_offers_what_the_notebook_missed_and_only_once(rig, browser):
    first = rig.connect("login")
    cell = f"{WAIT}\nprint('seen'); wait(1); print('missed'); wait(2)"
    notebook = Notebook(rig.jupyter(first), rig.home(), "night.ipynb", cell)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.shows(0, "seen\n")
    notebook.save()
    tab.page.close()
    notebook.let_run(1, until=2)
    wait_for(lambda: "\nmissed\n" in rig.gpunb("logs", "login", "--cells").stdout, "the record")
    rig.on("login", f"scancel {first.event('ready')['job_id']}")
    first.finish()

    notebook.jupyter = rig.jupyter(rig.connect("login"))
    tab = notebook.open(browser)
    tab.answer_notice("Show")
    expect(notebook.offers).to_contain_text([f"From the session {first.event('ready')['session']}"])
    notebook.shows(0, "seen\n")
    notebook.offers.get_by_role("button", name="Put in cell").click()
    expect(tab.page.locator(".jp-OutputArea").first).to_contain_text("seen\nmissed\n")

    with tab.page.expect_response("**/cells/marks*"):
        notebook.save()

    expect(notebook.offers).to_have_count(0)
    asked = notebook.jupyter.request(
        "POST", "jupyterlab-gpu/v1/cells/earlier", json={"path": "night.ipynb"}
    )
    assert json.loads(asked.text) == []
