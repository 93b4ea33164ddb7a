"""Outages that lose all that was sent meanwhile, made between the page and its kernels."""

import contextlib
import json
import re

import pytest
from playwright.sync_api import expect

from tests.server.lab import Session
from tests.sidebar.notebook import WAIT, Notebook
from tests.waiting import wait_for

# Cuts the kernels' websockets silently, and later closes them, as a laptop's sleep does.
OUTAGES = """
const sockets = [], Plain = WebSocket;
window.WebSocket = class extends Plain {
    constructor(url, ...rest) {
        super(url, ...rest);
        if (url.includes('/channels')) {
            sockets.push(this);
            this.addEventListener('message', event => this.cut && event.stopImmediatePropagation());
        }
    }
};
window.cut = () => sockets.forEach(socket => { socket.cut = true; });
window.endOutage = () => sockets.splice(0).forEach(socket => socket.close(4000));
"""


@contextlib.contextmanager
def outage(tab):
    tab.page.evaluate("cut()")
    yield
    tab.page.evaluate("endOutage()")


def wait_until_all_have_ended(lab, *names):
    def states(name):
        asked = {"path": name, "client": "", "since": -1}
        runs = lab.request("POST", "jupyterlab-gpu/v1/cells/runs", json=asked).json()
        return {run["state"] for run in runs}

    for name in names:
        wait_for(lambda name=name: states(name) <= {"done", "skipped", "lost"}, name)


def record_in(home):
    with contextlib.suppress(FileNotFoundError):
        return b"".join(file.read_bytes() for file in home.glob(".gpunb/*/*/cells.*"))
    return b""


def tidied(cells):
    text = re.sub(r"\[\d\d:\d\d<[^]]*\] *|In\S*\[\d+\]", "", repr([c["outputs"] for c in cells]))
    return re.sub(r"\\x1b\[[\d;]*m| +", "", text)


TRICKY = [
    f"{WAIT}\nfrom IPython.display import clear_output\nloss = display('loss 9', display_id=True)",
    """print('gone'); wait(1)
for epoch in range(3):
    clear_output(wait=True); print('epoch', epoch)
late = display('unset', display_id=True); late.update('set'); loss.update('loss 1')""",
    """from tqdm import tqdm
for _ in tqdm(range(50), mininterval=0, bar_format='{l_bar}{bar}|'): time.sleep(0.002)
6 * 7""",
    "print('before'); clear_output(); print('after', flush=True); 1 / 0",
    "print('never')",
]


@pytest.mark.long
@pytest.mark.thorough
def test_two_notebooks_end_up_as_they_would_have_with_no_break(start_lab, browser, tmp_path):
    lab = start_lab(Session)
    browser.add_init_script(OUTAGES)
    # Its cells have the same ids, as those of a copy do.
    other = Notebook(lab, tmp_path, "other.ipynb", f"{WAIT}\nwait(1); print('mine')", "'alone'")
    notebook = Notebook(lab, tmp_path, "tricky.ipynb", *TRICKY)
    tab = other.open(browser)
    other.run_all()
    notebook.join(tab, place=1)
    tab.page.locator(".jp-DirListing-item", has_text="tricky.ipynb").dblclick()
    expect(notebook.cells).to_have_count(len(TRICKY))
    notebook.run_all()
    notebook.shows(1, "gone\n")

    with outage(tab):
        notebook.let_run(1)
        wait_until_all_have_ended(lab, "other.ipynb", "tricky.ipynb")

    wait_for(lambda: notebook.prompts()[:4] == ["[1]:", "[2]:", "[3]:", "[4]:"], notebook.prompts)
    wait_for(lambda: "*" not in notebook.prompts()[4], notebook.prompts)
    replayed = notebook.save()
    notebook.run_all()
    wait_for(lambda: notebook.prompts()[3] == "[8]:", notebook.prompts)
    wait_for(lambda: "ZeroDivisionError" in notebook.text(3), "the error")
    unbroken = notebook.save()
    for cell in replayed + unbroken:
        for output in cell["outputs"]:
            output.pop("execution_count", None)
    assert tidied(replayed) == tidied(unbroken)
    assert [notebook.text(place) for place in (0, 1)] == ["'loss 1'", "epoch 2\n'set'"]
    tab.page.locator(".lm-TabBar-tab", has_text="other.ipynb").click()
    other.shows(0, "mine\n")
    other.shows(1, "'alone'")


@pytest.mark.thorough
@pytest.mark.long
def test_the_users_edits_win_and_the_output_is_listed(start_lab, browser, tmp_path):
    lab = start_lab(Session)
    browser.add_init_script(OUTAGES)
    sources = (f"{WAIT}\nwait(1); print('edited <b>')", "print('deleted')", "print('cleared')")
    notebook = Notebook(lab, tmp_path, "edits.ipynb", *sources)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.let_run(until=1)

    with outage(tab):
        notebook.let_run(1)
        wait_until_all_have_ended(lab, "edits.ipynb")
        notebook.cells.first.locator(".cm-content").fill("rewritten")
        notebook.cells.nth(1).locator(".jp-InputPrompt").click()
        tab.page.keyboard.type("dd")
        expect(notebook.cells).to_have_count(2)

    notebook.shows(1, "cleared\n")
    tab.answer_notice("Show")
    expect(notebook.offers).to_contain_text(["Its cell has been changed", "no longer has its cell"])
    assert notebook.text(0) == ""
    notebook.offers.first.get_by_role("button", name="View").click()
    expect(tab.page.locator(".jp-gpu-MissedView .jp-OutputArea")).to_contain_text("edited <b>")
    with tab.page.expect_response("**/cells/marks*"):
        notebook.offers.first.get_by_role("button", name="Dismiss").click()

    tab.page.locator(".lm-TabBar-tab", has_text=re.compile("^edits.ipynb")).click()
    tab.menu("Edit", "Clear Outputs of All Cells")
    with tab.page.expect_response(
        lambda answer: '"saved":true' in (answer.request.post_data or "")
    ):
        notebook.save()
    tab.page.reload()

    tab.answer_notice("Show")
    expect(notebook.offers).to_contain_text(["print('deleted')"])
    expect(notebook.offers).to_have_count(1)
    assert [cell["outputs"] for cell in notebook.save()] == [[], []]


@pytest.mark.long
@pytest.mark.thorough
def test_an_old_notebook_gets_a_long_output_and_hears_of_its_kernels_death(
    start_lab, browser, tmp_path
):
    lab = start_lab(Session)
    flood = f"{WAIT}\nwait(1)\nfor n in range(7000): print(f'{{n:999}}')\nwait(2); os._exit(1)"
    notebook = Notebook(lab, tmp_path, "old.ipynb", flood, minor=4)
    tab = notebook.open(browser)
    notebook.run_all()
    notebook.let_run(until=1)
    tab.page.close()
    notebook.let_run(1, until=2)
    wait_for(lambda: b"6999" in record_in(tmp_path), "all")
    notebook.let_run(2)
    wait_until_all_have_ended(lab, "old.ipynb")

    notebook.open(browser)

    notebook.has_prompts("[1]:")
    head, gap, tail, death = ("".join(each["text"]) for each in notebook.save()[0]["outputs"])
    assert (head.split()[0], tail.split()[-1]) == ("0", "6999")
    assert "too long to record" in gap
    assert "the kernel stopped" in death


STEPS = f"{WAIT}\nprint('a'); wait(1); print('b'); wait(2); print('c'); wait(3); print('d')"


@pytest.fixture
def counting(start_lab, browser, tmp_path):
    """A notebook whose first cell has printed a, and will print b, c and d."""
    browser.add_init_script(OUTAGES)
    notebook = Notebook(start_lab(Session), tmp_path, "steps.ipynb", STEPS, "print('second')")
    notebook.open(browser).page.on("dialog", lambda leaving: leaving.accept())
    notebook.run_all()
    notebook.shows(0, "a\n")
    return notebook


def move_down(notebook, place):
    notebook.cells.nth(place).locator(".jp-InputPrompt").click()
    notebook.tab.menu("Edit", "Move Cell Down")


@pytest.mark.thorough
def test_a_cell_that_is_moved_goes_on_through_an_outage_and_a_reload(counting):
    with outage(counting.tab):
        counting.let_run(1, until=2)
    counting.shows(0, "a\nb\n")
    move_down(counting, 0)
    with outage(counting.tab):
        counting.let_run(2, until=3)
    counting.shows(1, "a\nb\nc\n")

    counting.tab.reload()
    counting.shows(0, "a\nb\nc\n")
    move_down(counting, 0)
    counting.let_run(3)

    counting.shows(1, "a\nb\nc\nd\n")
    counting.shows(0, "second\n")
    counting.has_prompts("[2]:", "[1]:")


@pytest.mark.thorough
def test_a_second_view_takes_over_when_the_first_is_closed(counting):
    tab = counting.tab
    tab.reload()
    counting.shows(0, "a\n")
    tab.menu("File", "New View for Notebook")
    views = tab.page.locator(".lm-TabBar-tab", has_text="steps.ipynb")
    expect(views).to_have_count(2)
    views.first.locator(".lm-TabBar-tabCloseIcon").click()
    expect(views).to_have_count(1)

    counting.let_run(1, 2, 3)

    counting.shows(0, "a\nb\nc\nd\n")
    counting.shows(1, "second\n")


@pytest.mark.thorough
def test_output_that_could_not_be_fetched_is_listed_and_put_in_once_the_cell_ends(counting):
    tab = counting.tab.show()
    tab.page.route("**/cells/runs*", lambda route: route.abort())
    failure = tab.page.expect_event("requestfailed", lambda request: "cells/runs" in request.url)
    with failure, outage(tab):
        counting.let_run(1, until=2)
        wait_for(lambda: b'"text":"b' in record_in(counting.folder), "the record")
    counting.let_run(2)
    counting.shows(0, "a\nc\n")
    tab.page.unroute("**/cells/runs*")

    counting.offers.get_by_role("button", name="Put in cell").click()
    expect(tab.dialog).to_contain_text("still running")
    tab.dialog.get_by_role("button").last.click()
    counting.let_run(3)
    counting.shows(1, "second\n")
    counting.offers.get_by_role("button", name="Put in cell").click()

    counting.shows(0, "a\nb\nc\nd\n")


@pytest.mark.thorough
def test_a_renamed_file_with_newer_output_keeps_it_and_the_run_is_listed(counting, browser):
    lab, folder = counting.jupyter, counting.folder
    counting.tab.page.close()
    counting.let_run(1, 2, 3)
    wait_until_all_have_ended(lab, "steps.ipynb")
    lab.run("print('not from the notebook')")
    lab.request("PATCH", "api/contents/steps.ipynb", json={"path": "new.ipynb"}).raise_for_status()
    content = json.loads((folder / "new.ipynb").read_text())
    content["cells"][0]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "newer"}]
    (folder / "new.ipynb").write_text(json.dumps(content))

    counting.name = "new.ipynb"
    counting.open(browser).show()

    expect(counting.offers).to_contain_text(["holds other output", "print('second')"])
    assert (counting.offers.count(), counting.text(0)) == (2, "newer")
