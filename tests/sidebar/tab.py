"""A browser tab with JupyterLab or Notebook in it, as a user handles it."""

import contextlib
import json
import re
from urllib.parse import quote

from playwright import sync_api as playwright_api
from playwright.sync_api import expect, sync_playwright

from tests.waiting import PATIENCE, wait_for

expect.set_options(timeout=PATIENCE * 1000)

# A page lives for seconds, so optimising its code costs more than it saves.
LIGHT = ["--disable-gpu", "--js-flags=--no-opt --no-maglev"]
QUIET = {"fetchNews": "false", "checkForUpdates": False}
NOTE_DIALOGS = """window.dialogTitles = new Map();
addEventListener('DOMContentLoaded', () => {
    const note = dialog => {
        const title = dialog.querySelector('.jp-Dialog-header')?.textContent;
        window.dialogTitles.set(dialog, title || window.dialogTitles.get(dialog));
    };
    new MutationObserver(changes => {
        for (const node of changes.flatMap(change => [...change.addedNodes])) {
            if (node.classList?.contains('jp-Dialog')) {
                note(node);
                const within = {childList: true, subtree: true};
                new MutationObserver(() => note(node)).observe(node, within);
            }
        }
    }).observe(document.body, {childList: true});
});"""


@contextlib.contextmanager
def chromium(path, light=True):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=LIGHT if light else [])
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.set_default_timeout(PATIENCE * 1000)
        yield context
        browser.close()


def set_settings(jupyter, plugin, **settings):
    saved = jupyter.request("PUT", f"lab/api/settings/{plugin}", json={"raw": json.dumps(settings)})
    saved.raise_for_status()


class Tab:
    def __init__(self, browser, jupyter, path="lab", pretend=None):
        """`pretend` may alter each status on its way to the page, so that hours need not pass."""
        set_settings(jupyter, "@jupyterlab/apputils-extension:notification", **QUIET)
        set_settings(jupyter, "@jupyterlab/docmanager-extension:plugin", autosave=False)
        self.page = browser.new_page()
        self.panel = self.page.locator("#jupyterlab-gpu")
        self.cards = self.panel.locator(".jp-gpu-Card")
        self.holders = self.panel.locator(".jp-gpu-Holders li")
        self.dialog = self.page.locator(".jp-Dialog")
        self.notices = self.page.locator(".Toastify__toast")
        self.status_item = self.page.locator(".jp-gpu-StatusItem")
        self.banner = self.page.locator(".jp-gpu-Banner")
        #: The address of each request that the page has made, and of each websocket.
        self.asked = []
        self.page.on("request", lambda request: self.asked.append(request.url))
        self.page.on("websocket", lambda websocket: self.asked.append(websocket.url))
        self.page.add_init_script(NOTE_DIALOGS)
        if pretend:
            self.page.route_web_socket(re.compile("v1/stream"), lambda ws: _alter(ws, pretend))
        self.page.goto(f"{jupyter.base}{quote(path)}?token={jupyter.token}")
        self.wait_until_ready()

    def wait_until_ready(self):
        self.page.locator(
            ".jp-LauncherCard:visible, .jp-Notebook .jp-Cell:visible, .jp-TreePanel:visible"
        ).first.wait_for()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def reload(self):
        self.page.reload()
        self.wait_until_ready()

    def command(self, label):
        """From the palette, which closes whenever JupyterLab runs a command of its own."""

        def attempt():
            search = self.page.locator(".lm-CommandPalette-input")
            with contextlib.suppress(playwright_api.TimeoutError):
                if not search.is_visible():
                    self.page.keyboard.press("Control+Shift+C")
                search.fill(label, timeout=2000)
                self.page.locator(".lm-CommandPalette-item", has_text=label).first.click(
                    timeout=5000
                )
                return True
            return False

        wait_for(attempt, f"{label} in the palette")

    def menu(self, title, item):
        self.page.get_by_role("menuitem", name=title, exact=True).click()
        self.page.locator(".lm-Menu").get_by_text(item, exact=True).click()

    def show(self):
        self.command("Show GPUs")
        expect(self.panel.get_by_role("heading", name="GPUs", exact=True)).to_be_visible()
        return self

    def fact(self, label, within=None):
        return (within or self.panel).locator(f"[data-label='{label}'] > :last-child")

    def wait_until_idle(self):
        self.page.get_by_text(re.compile(r"\| Idle")).wait_for()

    def type_in_cell(self, text):
        self.wait_until_idle()
        self.page.locator(".jp-Notebook .cm-content").first.fill(text)
        self.page.locator(".lm-TabBar-tab.jp-mod-dirty").wait_for()

    def answer(self, button):
        self.dialog.get_by_role("button", name=button, exact=True).click()

    def answer_notice(self, button):
        """Once it has slid in, or the click may land beside the button."""
        at_rest = self.page.locator(".Toastify__toast:not(.Toastify--animate)")
        at_rest.get_by_role("button", name=button, exact=True).click()

    def dialogs_shown(self):
        """The title of each dialog since the page loaded, however briefly it was open."""
        return self.page.evaluate("[...window.dialogTitles.values()]")

    def asks_in_ten_minutes(self):
        """What the page asks for meanwhile. The browser's clock must have been installed."""
        self.page.clock.fast_forward(1000)
        self.asked.clear()
        for _ in range(10):
            self.page.clock.fast_forward(60_000)
            self.page.evaluate("new Promise(requestAnimationFrame)")
        return [url for url in self.asked if url.startswith(("http", "ws"))]

    def renew(self, when):
        self.panel.get_by_role("button", name="Renew").click()
        self.answer(when)

    def release(self):
        self.panel.get_by_role("button", name="Release GPUs").click()
        self.answer("Release")


def _alter(page_side, pretend):
    def forward(text):
        message = json.loads(text)
        if message["type"] == "status":
            pretend(message["status"])
        page_side.send(json.dumps(message))

    page_side.connect_to_server().on_message(forward)
