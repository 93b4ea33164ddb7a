"""Nothing typed is lost to an outage, another tab or the job's end, in real Chromium."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.flows.cases import each_jupyterlab
from tests.sidebar.editor import EditingTab, make_file, typed_in
from tests.sidebar.notebook import WAIT, Notebook
from tests.waiting import wait_for

FILES = ("a.ipynb", "b.txt")
NEWER = "the file on disk is newer"


def start(rig, module, *arguments, files=FILES):
    client = rig.connect(*(arguments or ["login"]), "--module", module)
    jupyter = rig.jupyter(client)
    for name in files:
        make_file(jupyter, rig.home(), name)
    return client, jupyter


def wait_on_disk(rig, tab, name, text):
    path = rig.home() / name
    tab.wait_until(lambda: typed_in(path) == text, lambda: f"{text!r}, not {typed_in(path)!r}")


def change_on_disk(rig, name):
    path = rig.home() / name
    path.write_text(path.read_text().replace("start", "start theirs"))


@pytest.mark.thorough
@each_jupyterlab
def test_edits_made_while_a_save_hangs_stay_marked_unsaved(rig, browser, module):
    _, jupyter = start(rig, module)
    tab = EditingTab(browser, jupyter)
    editors = [tab.open(name) for name in FILES]

    rig.cut_link()
    for editor in editors:
        editor.type("one")
        editor.save()
        editor.type("two")
        editor.save()
        editor.type("three")
    rig.restore_link()

    for editor in editors:
        path = rig.home() / editor.name
        tab.wait_until(lambda: "one" in typed_in(path), "the first save")  # noqa: B023
    assert jupyter.request("GET", "api").ok
    for editor in editors:
        editor.focus()
        assert editor.marked_unsaved.count() or "three" in typed_in(rig.home() / editor.name)
        tab.wait_until(lambda: editor.save() or not editor.marked_unsaved.count(), "a save")  # noqa: B023
        wait_on_disk(rig, tab, editor.name, "start one two three")
    assert tab.dialogs_shown() == []
    tab.wait_until(lambda: not tab.kept(), "the kept copies to go")


@pytest.mark.thorough
@each_jupyterlab
def test_autosave_goes_on_at_its_usual_interval_after_one_that_hung(rig, browser, module):
    _, jupyter = start(rig, module)
    tab = EditingTab(browser, jupyter, autosave=2)
    editors = [tab.open(name) for name in FILES]

    rig.cut_link()
    for editor in editors:
        editor.type("away")
    # By then a save has hung for so long that ten times as much would outlast our patience.
    expect(tab.show().unsaved).to_have_count(2)
    rig.restore_link()

    for editor in editors:
        wait_on_disk(rig, tab, editor.name, "start away")
        editor.type("back")
        wait_on_disk(rig, tab, editor.name, "start away back")
    assert tab.dialogs_shown() == []


@pytest.mark.thorough(after=1)
@each_jupyterlab
def test_documents_edited_while_gpunb_is_down_are_saved_with_no_dialog(rig, browser, module):
    files = (*FILES, "c.ipynb")
    client, jupyter = start(rig, module, files=files)
    tab = EditingTab(browser, jupyter, autosave=3600)
    editors = [tab.open(name) for name in files]

    client.signal(signal.SIGTERM)
    client.finish()
    for editor in editors:
        editor.type("away")
    editors[1].save()
    expect(tab.notice("Not saved: b.txt")).to_contain_text("kept in this browser")
    expect(tab.show().unsaved).to_have_count(3)
    assert tab.download(tab.unsaved.filter(has_text="b.txt")) == "start away"
    rig.start("attach", "login", "--no-browser")

    for editor in editors:
        wait_on_disk(rig, tab, editor.name, "start away")
        expect(editor.marked_unsaved).to_have_count(0)
    expect(tab.notice("Not saved")).to_have_count(0)
    expect(tab.unsaved).to_have_count(0)
    assert tab.dialogs_shown() == []
    rig.gpunb("stop", "login")


@pytest.mark.thorough
@each_jupyterlab
def test_of_two_tabs_that_save_a_file_at_once_one_reports_a_newer_file(rig, browser, module):
    _, jupyter = start(rig, module)
    job = {"time_left": 3600}
    tabs = {
        word: EditingTab(browser, jupyter, word, pretend=lambda status: status["job"].update(job))
        for word in ("left", "right")
    }
    for word, tab in tabs.items():
        for name in FILES:
            tab.open(name).type(word)

    job["time_left"] = 15 * 60

    for name in FILES:
        path = rig.home() / name
        tab.wait_until(lambda: len(typed_in(path).split()) == 2, "a save")  # noqa: B023
        won = typed_in(path).split()[1]
        (lost,) = set(tabs) - {won}
        expect(tabs[lost].notice(f"{name}: {NEWER}")).to_contain_text("kept in this browser")
        expect(tabs[lost].notice("The job ends")).not_to_contain_text("saved")
        expect(tabs[won].open(name).marked_unsaved).to_have_count(0)
        assert typed_in(path) == f"start {won}"
    assert [tab.dialogs_shown() for tab in tabs.values()] == [[], []]

    editor = tabs[lost].open(name)
    editor.save()
    tabs[lost].answer("Overwrite")
    wait_on_disk(rig, tabs[lost], name, f"start {lost}")
    expect(tabs[lost].notice(f"{name}: {NEWER}")).to_have_count(0)


@pytest.mark.thorough
@each_jupyterlab
def test_the_idle_warning_says_which_save_failed_and_the_edit_is_kept(rig, browser, module):
    client, jupyter = start(rig, module, "login", "--idle-timeout", "30s")
    jupyter.run(f"{WAIT}\nprint('go'); wait('idle')", until="go\n")
    tab = EditingTab(browser, jupyter)
    for name in FILES:
        tab.open(name).type("mine")
    change_on_disk(rig, "a.ipynb")
    rig.write("alice", "go-idle", "")

    expect(tab.notice("will be released")).to_be_visible()
    expect(tab.notice(f"a.ipynb: {NEWER}")).to_contain_text("kept in this browser")
    wait_on_disk(rig, tab, "b.txt", "start mine")

    def stays_idle():
        try:
            job = jupyter.status()["job"]
        except OSError:
            return True
        assert job["idle_left"] is not None, "a save counted as use"
        return client.status is not None

    wait_for(stays_idle, "the release")
    assert client.event("ended")["reason"] == "idle"
    expect(tab.notice("will be released")).to_have_count(0)
    assert typed_in(rig.home() / "a.ipynb") == "start theirs"
    assert "start mine" in tab.kept()
    assert "start mine" in tab.download(tab.show().unsaved)


@pytest.mark.thorough
@each_jupyterlab
def test_release_lists_every_tabs_failed_saves_and_then_raises_no_error(rig, browser, module):
    client, jupyter = start(rig, module, files=(*FILES, "both.txt"))
    tabs = [EditingTab(browser, jupyter, name) for name in ("one", "two")]
    for tab, name in zip(tabs, FILES, strict=True):
        tab.open(name).type("mine")
        tab.open("both.txt").type(name)
    for name in (*FILES, "both.txt"):
        change_on_disk(rig, name)

    tab.show().release()

    expect(tab.dialog.locator("li")).to_have_text(
        [f"a.ipynb: {NEWER}", f"b.txt: {NEWER}", f"both.txt: {NEWER} (in 2 tabs)"]
    )
    tab.answer("Release Without Saving")
    assert client.event("ended")["reason"] == "stopped"
    expect(tab.notice("releasing")).to_have_count(0)
    for each in tabs:
        expect(each.status_item).to_have_text("Job ended")
    assert tabs[0].dialogs_shown() == []
    assert tabs[1].dialogs_shown() == ["Release the GPUs?", "The job is still running"]


@pytest.mark.thorough
@each_jupyterlab
@pytest.mark.parametrize("site", ["login", "zrek"])
def test_what_is_typed_in_the_last_minute_is_on_disk(rig, browser, module, site):
    client, jupyter = start(rig, module, site, "--host", "login", "--time", "2m")
    tab = EditingTab(browser, jupyter)
    editors = [tab.open(name) for name in FILES]
    expect(tab.notice("The job ends")).to_be_visible()

    typed = "start"
    for left in (44, 12):
        wait_for(lambda: jupyter.status()["job"]["time_left"] <= left, f"{left} s left")  # noqa: B023
        typed += f" at{left}"
        for editor in editors:
            editor.type(f"at{left}")
        for editor in editors:
            wait_on_disk(rig, tab, editor.name, typed)
        assert jupyter.status()["job"]["time_left"] > 0

    assert client.event("ended")["reason"] == "time-limit"
    expect(tab.notice("The job ends")).to_have_count(0)
    assert tab.dialogs_shown() == []


@pytest.mark.thorough
@each_jupyterlab
@pytest.mark.parametrize("how", ["stop", "scancel", "Shut Down"])
def test_documents_are_saved_when_the_job_is_ended_from_elsewhere(rig, browser, module, how):
    client, jupyter = start(rig, module)
    tab = EditingTab(browser, jupyter)
    for name in FILES:
        tab.open(name).type("last")

    if how == "stop":
        rig.gpunb("stop", "login")
    elif how == "scancel":
        rig.on("login", f"scancel {client.event('ready')['job_id']}")
    else:
        tab.menu("File", "Shut Down")
        tab.dialog.get_by_role("button", name="Shut Down").click()

    client.event("ended")
    assert [typed_in(rig.home() / name) for name in FILES] == ["start last"] * 2


@pytest.mark.long
@each_jupyterlab
@pytest.mark.thorough
def test_edits_that_never_reached_the_server_are_offered_in_a_later_session(rig, browser, module):
    rig.write("alice", "project/b.txt", "start")
    client, jupyter = start(rig, module, "login", "--dir", "project", files=())
    Notebook(jupyter, None, "a.ipynb", "start", "print('out' + 'put')")
    tab = EditingTab(browser, jupyter)
    editors = [tab.open(name) for name in FILES]
    editors[0].focus()
    tab.wait_until_idle()
    tab.page.locator(".jp-CodeCell .cm-content").last.press("Control+Enter")
    expect(tab.page.locator(".jp-OutputArea-output")).to_have_text("output\n")
    editors[0].save()
    expect(editors[0].marked_unsaved).to_have_count(0)

    client.signal(signal.SIGTERM)
    client.finish()
    for editor in editors:
        editor.type("mine")
    tab.page.close(run_before_unload=True)
    rig.gpunb("stop", "login")
    change_on_disk(rig, "project/b.txt")
    _, jupyter = start(rig, module, files=())
    tab = EditingTab(browser, jupyter).show()

    notebook, text = (tab.offers.filter(has_text=name) for name in FILES)
    assert json.loads(tab.download(notebook))["cells"][0]["source"] == "start mine"
    notebook.get_by_role("button", name="Open").click()
    expect(tab.notice("kept unsaved edits to project/a.ipynb")).to_be_visible()
    tab.answer_notice("Restore")
    expect(notebook).to_have_count(0)
    assert "mine" not in typed_in(rig.home() / "project/a.ipynb")
    tab.open("a.ipynb").save()
    wait_on_disk(rig, tab, "project/a.ipynb", "start mine\nprint('out' + 'put')")
    assert '"output\\n"' in (rig.home() / "project/a.ipynb").read_text()

    text.get_by_role("button", name="Open").click()
    expect(text).to_contain_text("other changes")
    expect(text.get_by_role("button", name="Restore")).to_have_count(0)
    text.get_by_role("button", name="Save as new file").click()
    expect(tab.offers).to_have_count(0)
    assert typed_in(rig.home() / "project/b-recovered.txt") == "start mine"
    assert typed_in(rig.home() / "project/b.txt") == "start theirs"
    tab.wait_until(lambda: not tab.kept(), "the kept copies to go")


@pytest.mark.thorough
@each_jupyterlab
def test_a_renewal_saves_and_the_warnings_start_afresh(rig, browser, module):
    client, jupyter = start(rig, module, "login", "--time", "10m")
    tab = EditingTab(browser, jupyter)
    editor = tab.open("b.txt")
    editor.type("before")
    warning = tab.notice(re.compile("The job ends within (9|10) minutes"))
    first = warning.get_attribute("id")

    tab.answer_notice("Renew")
    tab.dialog.get_by_role("button", name=re.compile("now", re.I)).click()

    client.event("ready", number=2)
    assert typed_in(rig.home() / "b.txt") == "start before"
    expect(tab.page.locator(f"[id='{first}']")).to_have_count(0)
    expect(warning).to_be_visible()
    editor.type("after")
    editor.save()
    wait_on_disk(rig, tab, "b.txt", "start before after")
    expect(tab.dialog).to_have_count(0)
