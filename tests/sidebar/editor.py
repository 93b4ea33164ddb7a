"""A notebook or a text file that is open in a tab, as someone who types in it sees it."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect

from tests.sidebar.notebook import Notebook
from tests.sidebar.tab import Tab, set_settings
from tests.waiting import wait_for

KERNEL_HAS_ANSWERED = re.compile(r"\| (Idle|Busy)")
KEPT = """async () => {
    const done = asked => new Promise(resolve => asked.onsuccess = () => resolve(asked.result));
    const database = await done(indexedDB.open('gpunb', 1));
    const store = database.transaction('unsaved-edits').objectStore('unsaved-edits');
    const all = await done(store.getAll());
    database.close();
    return all.map(copy => JSON.stringify(copy.typed));
}"""


def make_file(jupyter, folder, name):
    if name.endswith(".ipynb"):
        Notebook(jupyter, folder, name, "start")
    else:
        file = {"type": "file", "format": "text", "content": "start"}
        jupyter.request("PUT", f"api/contents/{name}", json=file).raise_for_status()


def typed_in(path):
    """A text file's text, or that of a notebook's cells."""
    text = Path(path).read_text()
    if not str(path).endswith(".ipynb"):
        return text
    try:
        return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"])
    except ValueError:  # Jupyter is writing it
        return ""


class EditingTab(Tab):
    def __init__(self, browser, jupyter, workspace="one", autosave=None, pretend=None):
        """It shows the launcher. `autosave` is in seconds."""

        def new_page():  # after Tab has turned autosave off, and before the page reads that
            if autosave:
                plugin = "@jupyterlab/docmanager-extension:plugin"
                set_settings(jupyter, plugin, autosave=True, autosaveInterval=autosave)
            return browser.new_page()

        opener = SimpleNamespace(new_page=new_page)
        super().__init__(opener, jupyter, f"lab/workspaces/{workspace}", pretend)
        self.unsaved = self.panel.locator(".jp-gpu-Unsaved [data-kind=open]")
        self.offers = self.panel.locator(".jp-gpu-Unsaved [data-kind=kept]")
        self.page.on("dialog", lambda leaving: leaving.accept())
        expect(self.status_item).to_be_visible()

    def wait_until_ready(self):
        self.page.locator("#jp-main-dock-panel .lm-TabBar-tab").first.wait_for()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def open(self, name):
        editor = Editor(self, name)
        if not editor.title.count():
            self.show_side_bar("filebrowser")
            self.page.locator(".jp-DirListing-itemText").get_by_text(name, exact=True).dblclick()
        editor.focus()
        if name.endswith(".ipynb"):  # a kernel's first answer changes the notebook's metadata
            expect(self.page.locator("#jp-main-statusbar")).to_contain_text(KERNEL_HAS_ANSWERED)
        return editor

    def show_side_bar(self, name):
        if not self.page.locator(f"#{name}").is_visible():
            self.page.locator(f".jp-SideBar [data-id={name}]").click()

    def show(self):
        self.show_side_bar("jupyterlab-gpu")
        return self

    def notice(self, text):
        return self.notices.filter(has_text=text)

    def download(self, within):
        with self.page.expect_download() as downloading:
            within.get_by_role("button", name="Download").click()
        return downloading.value.path().read_text()

    def kept(self):
        """What the browser's store holds, as one text."""
        return " ".join(self.page.evaluate(KEPT))

    def wait_until(self, condition, what):
        """As `wait_for`, while the test goes on handling the page's requests."""
        return wait_for(lambda: self.page.evaluate("1") and condition(), what)


class Editor:
    def __init__(self, tab, name):
        self.tab, self.name = tab, name
        self.title = tab.page.locator("#jp-main-dock-panel .lm-TabBar-tab", has_text=name)
        self.marked_unsaved = self.title.and_(tab.page.locator(".jp-mod-dirty"))

    def focus(self):
        wait_for(self._takes_focus, f"{self.name} to take the focus")

    def _takes_focus(self):
        """While a page restores its layout, another document may come in front."""
        self.title.click(position={"x": 12, "y": 10})
        self.widget = self.tab.page.locator(f"[id='{self.title.get_attribute('data-id')}']")
        expect(self.widget.locator(".jp-Spinner")).to_have_count(0)
        self.text = self.widget.locator(".cm-content").first
        expect(self.text).to_contain_text("start")
        try:
            self.text.click(timeout=5000)
        except PlaywrightTimeout:
            return False
        return True

    def type(self, word):
        self.focus()
        self.tab.page.keyboard.press("Control+End")
        self.tab.page.keyboard.insert_text(f" {word}")
        expect(self.text).to_contain_text(word)

    def save(self):
        self.focus()
        self.tab.page.keyboard.press("Control+s")
