"""Real Chromium, on the laptop's network."""

import signal

import pytest
from playwright.sync_api import expect

from tests.sidebar.tab import Tab
from tests.waiting import wait_for

# What JupyterLab's autosave sends: the cookies that the browser has, and the page's own token.
SAVE = """async name => {
    const page = JSON.parse(document.getElementById('jupyter-config-data').textContent);
    const xsrf = document.cookie.match(/_xsrf=([^;]*)/);
    const response = await fetch(`${page.baseUrl}api/contents/${name}`, {
        method: 'PUT',
        headers: { Authorization: `token ${page.token}`, 'X-XSRFToken': xsrf ? xsrf[1] : '' },
        body: JSON.stringify({ type: 'file', format: 'text', content: 'saved' })
    });
    return response.ok;
}"""
STILL_LOGGED_IN = """async () => {
    const page = JSON.parse(document.getElementById('jupyter-config-data').textContent);
    return !(await fetch(`${page.baseUrl}lab`)).redirected;
}"""


def open_lab(rig, browser, client):
    """Opens JupyterLab by way of the page that gpunb hands to the browser."""
    session = client.event("ready")["session"]
    page_file = rig.home("dev") / f".cache/gpunb/gpunb-open-{session}.html"
    rig.wait_for_file(rig.home("dev") / "opened", lambda text: page_file.name in text)
    tab = browser.new_page()
    tab.goto(page_file.as_uri(), wait_until="commit")
    tab.locator(".jp-LauncherCard").first.wait_for()
    return tab


@pytest.mark.long
@pytest.mark.thorough
def test_an_old_tab_cannot_write_into_a_new_session_and_the_menu_ends_it(rig, browser):
    rig.write("dev", "bin/browser", '#!/bin/sh\necho "$@" >~/opened\n', 0o755)
    command = ("connect", "grete", "--host", "login", "--json")
    first = rig.start(*command, env=["BROWSER=browser"])
    old_tab = open_lab(rig, browser, first)
    assert old_tab.evaluate(SAVE, "first.txt")
    first.signal(signal.SIGINT)
    first.finish()

    second = rig.start(*command, env=["BROWSER=browser"])
    new_tab = open_lab(rig, browser, second)

    assert second.event("ready")["local_port"] == first.event("ready")["local_port"]
    assert not old_tab.evaluate(SAVE, "stale.txt")
    assert new_tab.evaluate(STILL_LOGGED_IN)
    assert new_tab.evaluate(SAVE, "second.txt")
    assert sorted(path.name for path in rig.home().glob("*.txt")) == ["first.txt", "second.txt"]

    new_tab.get_by_role("menuitem", name="File").click()
    new_tab.locator(".lm-Menu").get_by_text("Shut Down", exact=True).click()
    new_tab.get_by_role("button", name="Shut Down").last.click()
    assert second.event("ended")["reason"] == "shutdown"


COUNT = """import itertools, os, time
answer = 42
for n in itertools.takewhile(lambda _: not os.path.exists('enough'), itertools.count()):
    print(n); time.sleep(0.2)"""


@pytest.mark.long
def test_a_page_comes_through_a_long_outage_and_a_killed_ssh_with_no_reload(rig, browser):
    client = rig.connect("login")
    jupyter = rig.jupyter(client)
    jupyter.notebook("count.ipynb")
    tab = Tab(browser, jupyter, "lab/tree/count.ipynb").show()
    tab.page.evaluate("window.neverReloaded = true")
    tab.type_in_cell(COUNT)
    tab.page.keyboard.press("Shift+Enter")
    outputs = tab.page.locator(".jp-OutputArea-output")

    def counts_on():
        shown = outputs.first.inner_text()
        wait_for(lambda: outputs.first.inner_text() != shown, "the count to go on")

    counts_on()
    assert rig.kill_ssh()
    client.event("ready", number=2)
    counts_on()

    rig.cut_link()
    assert rig.kill_ssh()
    expect(tab.panel.get_by_role("status")).to_contain_text("lost its connection")
    expect(tab.banner).to_be_visible()
    tab.page.get_by_role("tab", name="File Browser").click()
    tab.page.locator("[data-command='filebrowser:refresh']").click()
    rig.write("alice", "meanwhile.txt", "")
    rig.restore_link()

    expect(tab.banner).to_have_count(0)
    expect(tab.page.locator(".jp-DirListing-item", has_text="meanwhile.txt")).to_be_visible()
    counts_on()
    rig.write("alice", "enough", "")
    tab.page.locator(".jp-Notebook .cm-content").last.fill("print('still', answer)")
    tab.page.keyboard.press("Shift+Enter")
    expect(outputs.last).to_contain_text("still 42")
    assert tab.page.evaluate("window.neverReloaded")
    assert tab.dialogs_shown() == []
