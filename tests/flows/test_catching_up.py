"""What a page misses besides text: widgets, prompts and the fate of its cells. In real Chromium."""

import contextlib
import json
import re

import pytest
from playwright.sync_api import expect

from tests.cluster.rig import SOFTWARE, Rig
from tests.flows.cases import NEWEST_LAB, each_jupyterlab
from tests.sidebar.notebook import WAIT, Notebook
from tests.waiting import wait_for

pytestmark = pytest.mark.long


@contextlib.contextmanager
def outage(rig):
    """Cuts the link for the block, then kills ssh, so what the cluster sent meanwhile is lost."""
    rig.cut_link()
    yield
    assert rig.kill_ssh()
    rig.restore_link()


def lose_next(page, kind):
    """Drops the page's next such message. A killed ssh may or may not deliver its last bytes."""
    script = """kind => {
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) {
            const text = typeof data === 'string' ? data : new TextDecoder().decode(data);
            text.includes(kind) ? (WebSocket.prototype.send = send) : send.call(this, data);
        };
    }"""
    page.evaluate(script, kind)


def start(rig, browser, flags, *sources):
    notebook = Notebook(rig.jupyter(rig.connect("login", *flags)), rig.home(), "a.ipynb", *sources)
    notebook.open(browser)
    return notebook


@pytest.fixture
def with_widgets(module):
    """Options of `connect`. Take it before `browser`, which leaves this thread no network."""
    if module == NEWEST_LAB:
        return "--module", module
    Rig.control("software", "widgets40")
    return "--venv", SOFTWARE / "widgets40"


def wait_until_recorded(rig, text):
    def recorded():
        with contextlib.suppress(FileNotFoundError):  # the file may be replaced
            files = rig.home().glob(".gpunb/sessions/*/cells.*.jsonl")
            return any(text in file.read_text() for file in files)
        return False

    wait_for(recorded, f"{text} in the record")


EPOCHS = f"""{WAIT}
from tqdm.auto import tqdm
from ipywidgets import Output
log = Output(); display(log)
for epoch in range(1, 5):
    for _ in tqdm(range(3), desc='check', leave=False): pass
    for step in tqdm(range(10), desc=f'epoch {{epoch}}', mininterval=0):
        if step == 5:
            with log:
                print('begun', epoch); wait(epoch); print('done', epoch)
print('trained')"""


# Holds the kernel's messages back until ipywidgets has given up its first way of asking for state.
SLOW_LINK = """
window.WebSocket = class extends WebSocket {
    held = null;
    constructor(...options) {
        super(...options);
        this.addEventListener('message', event => {
            if (this.held) { this.held.push(event); event.stopImmediatePropagation(); }
        });
    }
    send(data) {
        const text = typeof data === 'string' ? data : new TextDecoder().decode(data);
        super.send(data);
        if (text.includes('request_states') && !this.wasSlow) {
            [this.held, this.wasSlow] = [[], true];
        } else if (text.includes('comm_info_request') && this.held) {
            const held = this.held;
            this.held = null;
            held.forEach(event => this.onmessage(event));
        }
    }
};
"""


def shows_epoch(notebook, epoch):
    """The loop is halfway through that epoch, and each bar is a real widget."""
    cell = notebook.cells.last
    bars = [f"epoch.{n}:.100%.*10/10" for n in range(1, epoch)] + [f"epoch.{epoch}:.+50%.*5/10"]
    expect(cell.locator(".widget-hbox:visible")).to_have_text(list(map(re.compile, bars)))
    log = "".join(f"begun {n}\ndone {n}\n" for n in range(1, epoch)) + f"begun {epoch}\n"
    expect(cell.locator(".widget-output")).to_have_text(log)
    assert cell.locator(".jp-OutputArea").first.inner_text().count("begun") == epoch
    expect(cell).not_to_contain_text(re.compile("model not found|Loading widget"))


@each_jupyterlab
@pytest.mark.thorough
def test_bars_and_output_widgets_are_live_after_an_outage_and_in_a_fresh_page(
    rig, with_widgets, browser
):
    slider = "import ipywidgets\nslider = ipywidgets.IntSlider(41); slider"
    notebook = start(rig, browser, with_widgets, slider, EPOCHS)
    notebook.run_all()
    shows_epoch(notebook, 1)

    with outage(rig):
        notebook.let_run(1, until=2)
    shows_epoch(notebook, 2)
    notebook.let_run(2)
    shows_epoch(notebook, 3)

    notebook.save()
    notebook.tab.page.close()
    browser.add_init_script(SLOW_LINK)
    notebook.open(browser)
    shows_epoch(notebook, 3)
    expect(notebook.cells.first.locator(".widget-readout")).to_have_text("41")
    notebook.kernel_is("Busy")
    notebook.let_run(3)
    shows_epoch(notebook, 4)

    notebook.let_run(4)
    notebook.has_prompts("[1]:", "[2]:")
    expect(notebook.cells.last.locator(".widget-output")).to_contain_text("begun 4\ndone 4")
    wait_until_recorded(rig, '"text":"trained')
    printed = rig.gpunb("logs", "login", "--cells").stdout.partition("| print('trained')\n")[2]
    log = "".join(f"begun {n}\ndone {n}\n" for n in range(1, 5))
    bars = "".join(rf"epoch {n}: 100% \|#+\| 10/10 .*\n" for n in range(1, 5))
    assert re.fullmatch(f"{log}{bars}trained\n", printed), printed


QUESTIONS = f"""{WAIT}
import getpass
wait(1); open('asking', 'w'); first = input('First?')
wait(2); second = input('Second?')
third = getpass.getpass('Third?')
print(first, second, len(third))"""


def answer(notebook, prompt, text):
    open_box = ".jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding) .jp-Stdin"
    box = notebook.cells.first.locator(open_box)
    expect(box).to_have_text([re.compile(re.escape(prompt))])
    box.locator("input").fill(text)
    box.locator("input").press("Enter")


@pytest.mark.thorough
@each_jupyterlab
def test_a_prompt_that_was_reached_while_away_appears_and_can_be_answered(rig, browser, module):
    notebook = start(rig, browser, ("--module", module), QUESTIONS, "'next'")
    notebook.run_all()
    notebook.let_run(until=1)

    with outage(rig):
        notebook.let_run(1)
        wait_for((rig.home() / "asking").exists, "the prompt")
    notebook.cells.locator(".jp-Stdin").wait_for()
    with outage(rig):
        lose_next(notebook.tab.page, "input_reply")
        answer(notebook, "First?", "lost")
    answer(notebook, "First?", "one")
    notebook.let_run(until=2)

    notebook.tab.page.close()
    kernel = f"api/kernels/{notebook.jupyter.kernel()}"
    wait_for(lambda: not notebook.jupyter.request("GET", kernel).json()["connections"], "no page")
    notebook.let_run(2)
    notebook.open(browser)
    answer(notebook, "Second?", "two")
    answer(notebook, "Third?", "secret")

    notebook.shows(0, "First? one\nSecond? two\nThird? ········\none two 6\n")
    notebook.has_prompts("[1]:", "[2]:")
    notebook.run(1)
    notebook.has_prompts("[1]:", "[3]:")
    wait_until_recorded(rig, "one two 6")
    assert "secret" not in rig.gpunb("logs", "login", "--cells").stdout


@pytest.mark.thorough(after=1)
@each_jupyterlab
def test_cells_and_the_kernels_status_tell_the_truth_after_an_outage(rig, browser, module):
    dies = f"{WAIT}\nwait(1); print('last words'); wait(2); os._exit(1)"
    notebook = start(rig, browser, ("--module", module), dies, "'queued'", "open('ran', 'w')")
    tab = notebook.tab
    tab.wait_until_idle()
    notebook.run(0)
    notebook.run(1)
    notebook.let_run(until=1)

    with outage(rig):
        lose_next(tab.page, "execute_request")
        notebook.run(2)
        notebook.has_prompts("[*]:", "[*]:", "[*]:")

    expect(notebook.cells.last).to_contain_text("did not reach the kernel")
    notebook.has_prompts("[*]:", "[*]:", "[ ]:")
    notebook.kernel_is("Busy")

    with outage(rig):
        notebook.let_run(1)
        wait_until_recorded(rig, '"text":"last words')  # or it might die with them unsent
        notebook.let_run(2)
        wait_until_recorded(rig, '"state":"lost"')

    notebook.shows(0, "last words\n[gpunb: the kernel stopped before this cell had finished.]\n")
    notebook.has_prompts("[1]:", "[ ]:", "[ ]:")
    notebook.kernel_is("Idle")
    expect(tab.page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_visible()
    assert not (rig.home() / "ran").exists()
    notebook.run(1)
    notebook.shows(1, "'queued'")


@pytest.mark.thorough
@each_jupyterlab
def test_a_save_that_lands_late_is_not_taken_for_a_clearing(rig, browser, module):
    cells = (f"{WAIT}\nprint('a'); wait(1); print('b')", "print('c')")
    notebook = start(rig, browser, ("--module", module), *cells)
    jupyter, page, held = notebook.jupyter, notebook.tab.page, []
    notebook.run_all()
    notebook.shows(0, "a\n")

    def hold(route):
        """Keeps a copy of each save, and lets none arrive."""
        if route.request.method != "PUT":
            return route.continue_()
        held.append(route)
        return route.abort()

    browser.route("**/api/contents/a.ipynb*", hold)
    notebook.cells.last.locator(".jp-InputPrompt").click()
    with page.expect_request(lambda request: request.method == "PUT" and "a.ipynb" in request.url):
        page.keyboard.press("Control+s")
    seen = page.expect_response(lambda reply: '"saved":false' in (reply.request.post_data or ""))
    with seen, outage(rig):
        notebook.let_run(1)
        wait_until_recorded(rig, '"text":"c')
    notebook.shows(1, "c\n")
    # The page has given up on that save, which the server gets all the same.
    late = held[0].request
    address, body, headers = late.url.removeprefix(jupyter.base), late.post_data, late.headers
    page.close()
    browser.unroute("**/api/contents/a.ipynb*")
    jupyter.request("PUT", address, data=body, headers=headers).raise_for_status()
    on_disk = json.loads((rig.home() / "a.ipynb").read_text())["cells"]
    assert [[each["text"] for each in cell["outputs"]] for cell in on_disk] == [[["a\n"]], []]

    notebook.open(browser).show()

    notebook.shows(0, "a\nb\n")
    expect(notebook.offers).to_contain_text(["print('c')"])


@pytest.mark.thorough
@each_jupyterlab
def test_a_renamed_notebook_is_offered_its_output_until_the_file_has_it(rig, browser, module):
    first, home = rig.connect("login", "--module", module), rig.home()
    cells = (f"{WAIT}\nwait(1); print('one')", "print('two')", "print('three')")
    notebook = Notebook(rig.jupyter(first), home, "a.ipynb", *cells)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.let_run(until=1)
    tab.page.close()
    notebook.let_run(1)
    wait_until_recorded(rig, '"text":"three')
    rig.on("login", "mv a.ipynb b.ipynb", "alice")
    notebook.name = "b.ipynb"
    tab = notebook.open(browser)
    notebook.shows(2, "three\n")
    tab.page.close()
    rig.gpunb("stop", "login")
    first.finish()

    notebook.jupyter = rig.jupyter(rig.connect("login", "--module", module))
    notebook.jupyter.request("PATCH", "api/contents/b.ipynb", json={"path": "c.ipynb"})
    notebook.name = "c.ipynb"
    tab = notebook.open(browser).show()
    expect(notebook.offers).to_contain_text(["From the session"] * 3)
    notebook.offers.first.get_by_role("button", name="Put in cell").click()
    notebook.shows(0, "one\n")
    expect(notebook.offers.first).to_contain_text("Save the notebook to keep it")

    tab.page.close()
    tab = notebook.open(browser).show()
    expect(notebook.offers).to_contain_text(["From the session"] * 3)
    tab.panel.get_by_role("button", name="Put all").click()
    expect(notebook.offers).to_contain_text(["Save the notebook to keep it"] * 3)
    notebook.cells.last.locator(".jp-InputPrompt").click()
    tab.menu("Edit", "Clear Cell Output")
    saved = notebook.save()

    assert [[each["text"] for each in cell["outputs"]] for cell in saved] == [
        [["one\n"]],
        [["two\n"]],
        [],
    ]
    expect(notebook.offers).to_have_text([re.compile("three.*From the session")])
    asked = {"path": "c.ipynb", "cells": {f"cell-{n}": code for n, code in enumerate(cells)}}

    def offered():
        reply = notebook.jupyter.request("POST", "jupyterlab-gpu/v1/cells/earlier", json=asked)
        return [run["code"] for run in reply.json()]

    wait_for(lambda: offered() == ["print('three')"], offered)


BAR = """from tqdm.auto import tqdm
print('seen')
for step in tqdm(range(10), mininterval=0, miniters=1):
    if step == 2: wait(1); print('missed')
    if step == 7: wait(2)"""


@pytest.mark.thorough
@each_jupyterlab
def test_cells_get_the_rest_from_the_job_before_and_none_runs_on_after_the_last(
    rig, with_widgets, browser
):
    notebook = start(rig, browser, with_widgets, WAIT, BAR, "print('queued')")
    tab, job = notebook.tab.show(), notebook.jupyter.status()["job"]["id"]
    notebook.run_all()
    expect(notebook.cells.nth(1).locator(".widget-hbox")).to_contain_text("2/10")
    assert rig.gpunb("renew", "login").status == 0

    with outage(rig):
        notebook.let_run(1, until=2)
        wait_until_recorded(rig, "7/10")
        rig.on("login", f"scancel {job}")

    ending = r"seen\s*70% .* 7/10 .*missed.*the job ended before this cell had finished"
    expect(notebook.cells.nth(1)).to_contain_text(re.compile(ending, re.DOTALL))
    notebook.has_prompts("[1]:", "[2]:", "[ ]:")
    expect(notebook.offers).to_have_count(0)

    notebook.kernel_is("Idle")
    (rig.home() / "reached-2").unlink()
    notebook.cells.last.locator(".cm-content").fill(f"{WAIT}\nwait(2)")
    notebook.run(2)
    notebook.let_run(until=2)
    with tab.page.expect_response("**/cells/marks*"):
        notebook.save()
    tab.page.close()
    notebook.open(browser).show()
    notebook.has_prompts("[1]:", "[2]:", "[*]:")
    expect(notebook.offers).to_have_count(0)

    rig.gpunb("stop", "login")

    notebook.has_prompts("[1]:", "[2]:", "[1]:")


@pytest.mark.thorough
def test_an_earlier_jobs_output_is_offered_to_a_page_that_was_closed(rig, browser):
    client = rig.connect("login")
    cell = f"{WAIT}\nwait(1); print('missed')"
    notebook = Notebook(rig.jupyter(client), rig.home(), "a.ipynb", cell)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.let_run(until=1)
    tab.page.close()
    notebook.let_run(1)
    rig.gpunb("renew", "login", "--now")
    client.event("ready", number=2)

    notebook.open(browser).show()

    expect(notebook.offers).to_contain_text(["From an earlier job of this session."])
    notebook.offers.get_by_role("button", name="Put in cell").click()
    notebook.shows(0, "missed\n")
