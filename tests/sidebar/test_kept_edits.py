"""Edits that the browser keeps, and saves whose requests or answers go astray."""

import json

import pytest
from playwright.sync_api import expect

from tests.driver.simulator import card
from tests.server.lab import Session
from tests.sidebar.editor import EditingTab, make_file, typed_in
from tests.sidebar.notebook import Notebook

pytestmark = pytest.mark.thorough

SAVE_EVERY_TAB = "jupyterlab-gpu/v1/save"
FULL_STORE = """IDBObjectStore.prototype.put = () => {
    throw new DOMException('It is full.', 'QuotaExceededError');
}"""


@pytest.fixture
def lab(gpus, start_lab):
    gpus.set(card())
    lab = start_lab(Session)
    make_file(lab, lab.home, "b.txt")
    return lab


def on_saves(tab, handle):
    def sort(route):
        return handle(route) if route.request.method == "PUT" else route.continue_()

    tab.page.route("**/api/contents/*", sort)


def test_two_tabs_edits_to_one_file_are_both_kept_until_the_user_discards_them(lab, browser):
    tabs = {word: EditingTab(browser, lab, word) for word in ("left", "right")}
    for word, tab in tabs.items():
        editor = tab.open("b.txt")
        editor.type(word)
    tab.wait_until(lambda: "left" in tab.kept() and "right" in tab.kept(), "both copies")
    expect(tab.show().offers).to_have_count(0)  # the other tab may yet save its own

    tabs["left"].page.close()
    expect(tab.offers).to_have_count(1)
    tab.reload()

    expect(tab.show().offers).to_have_count(2)
    assert [tab.download(offer) for offer in tab.offers.all()] == ["start right", "start left"]
    editor = tab.open("b.txt")
    tab.show().offers.first.get_by_role("button", name="Restore").click()
    expect(editor.text).to_have_text("start right")
    expect(tab.offers).to_have_count(1)
    tab.offers.get_by_role("button", name="Discard").click()
    tab.answer("Discard")
    expect(tab.notice("kept unsaved edits")).to_have_count(0)
    editor.title.locator(".lm-TabBar-tabCloseIcon").click()
    tab.dialog.get_by_role("button", name="Discard").click()
    tab.wait_until(lambda: not tab.kept(), "the copies to go")
    assert typed_in(lab.home / "b.txt") == "start"


def test_a_restored_notebook_has_its_cells_in_order_with_the_files_outputs(lab, browser):
    Notebook(lab, lab.home, "a.ipynb", "start", "gone", "print(6 * 7)", minor=4)
    file = json.loads((lab.home / "a.ipynb").read_text())
    file["cells"][2]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "4" * 9}]
    (lab.home / "a.ipynb").write_text(json.dumps(file))
    tab = EditingTab(browser, lab)
    editor = tab.open("a.ipynb")
    editor.type("mine")
    for key in ("Escape", "j", "d", "d", "Control+Shift+ArrowUp", "b", "m", "Enter"):
        tab.page.keyboard.press(key)
    tab.page.locator(".jp-MarkdownCell .cm-content").fill("words")
    tab.wait_until(lambda: "words" in tab.kept(), "the copy")
    assert "4444" not in tab.kept()

    tab.reload()
    tab.open("a.ipynb")
    expect(tab.notice("kept unsaved edits")).to_be_visible()
    tab.answer_notice("Restore")
    expect(editor.marked_unsaved).to_have_count(1)
    tab.menu("File", "Save Notebook")

    expect(editor.marked_unsaved).to_have_count(0)
    cells = json.loads((lab.home / "a.ipynb").read_text())["cells"]
    assert [(cell["cell_type"], *cell["source"], "4444" in str(cell)) for cell in cells] == [
        ("code", "print(6 * 7)", True),
        ("markdown", "words", False),
        ("code", "start mine", False),
    ]


@pytest.mark.parametrize("name", ["a.ipynb", "b.txt"])
def test_a_save_whose_answer_is_lost_is_no_newer_file_and_a_late_one_harms_none(lab, browser, name):
    make_file(lab, lab.home, name)
    tab = EditingTab(browser, lab)
    editor, held = tab.open(name), []

    def lose_an_answer_then_a_request(route):
        held.append(route.request)
        if len(held) == 1:
            route.fetch()
            unanswered.append(route)
        elif len(held) == 2:
            route.abort()
        else:
            route.continue_()

    unanswered = []
    on_saves(tab, lose_an_answer_then_a_request)
    editor.type("one")
    editor.save()
    tab.wait_until(lambda: unanswered, "the first save")
    editor.type("two")
    unanswered[0].abort()
    tab.wait_until(lambda: typed_in(lab.home / name) == "start one two", "the save to be retried")
    editor.type("three")
    editor.save()
    tab.wait_until(lambda: typed_in(lab.home / name) == "start one two three", "the last save")

    for late in held[:2]:
        sent = {"data": late.post_data_buffer, "headers": late.headers}
        assert not lab.request("PUT", f"api/contents/{name}", **sent).ok
    assert typed_in(lab.home / name) == "start one two three"
    expect(tab.notice("Not saved")).to_have_count(0)
    assert tab.dialogs_shown() == []


def test_a_full_store_and_a_full_disk_are_both_said(lab, browser):
    browser.add_init_script(FULL_STORE)
    tab = EditingTab(browser, lab)
    editor = tab.open("b.txt")
    on_saves(tab, lambda route: route.fulfill(status=500, json={"message": "Disk quota exceeded"}))

    editor.type("mine")
    editor.save()

    expect(tab.dialog).to_contain_text("Disk quota exceeded")
    tab.page.keyboard.press("Escape")
    notice = tab.notice("b.txt: Disk quota exceeded")
    expect(notice).to_contain_text("This browser has no copy")
    assert tab.download(notice) == "start mine"
    tab.page.unroute_all()
    editor.save()
    expect(editor.marked_unsaved).to_have_count(0)
    expect(tab.show().unsaved).to_have_count(0)


def test_outside_a_session_jupyterlab_saves_and_nothing_is_kept(gpus, start_lab, browser):
    gpus.set(card())
    lab = start_lab()
    make_file(lab, lab.home, "b.txt")
    tab = EditingTab(browser, lab, autosave=1)
    saves = []
    on_saves(tab, lambda route: (saves.append(route.request.headers), route.continue_()))

    tab.open("b.txt").type("mine")

    tab.wait_until(lambda: typed_in(lab.home / "b.txt") == "start mine", "an autosave")
    assert [name for headers in saves for name in headers if "gpunb" in name] == []
    assert "gpunb" not in str(tab.page.evaluate("indexedDB.databases()"))
