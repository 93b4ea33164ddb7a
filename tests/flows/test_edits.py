"""Two tabs type, save and reload at random, while the link breaks and the job ends.

Each round is a session. Afterwards every edit must be on disk or offered in the next session, and
no notice may have been false on the way. `--edit-rounds N` runs more of them.
"""

import collections
import json
import random
import re

import pytest
from playwright.sync_api import expect

from tests.flows.cases import NEWEST_LAB, OLDEST_LAB
from tests.sidebar.editor import EditingTab, Editor, make_file, typed_in
from tests.waiting import wait_for

FILES = ("a.ipynb", "b.txt")
STEPS = 12
# What one tab claims at one instant. A notification that is sliding away claims nothing.
CLAIMS = """() => {
    const texts = selector => [...document.querySelectorAll(selector)].map(at => at.textContent);
    return {
        notices: texts('.Toastify__toast:not([class*=exit]), .jp-gpu-Banner, .jp-gpu-Unsaved li'),
        clean: texts('#jp-main-dock-panel .lm-TabBar-tab:not(.jp-mod-dirty)'),
    };
}"""


class Round:
    def __init__(self, rig, browser, seed):
        self.rig, self.browser, self.random = rig, browser, random.Random(seed)
        self.module = (NEWEST_LAB, OLDEST_LAB)[seed % 2]
        # With so little time, each tab warns and saves as soon as it loads.
        limit = self.random.choice(["14m", "1h"])
        self.client = rig.connect("login", "--module", self.module, "--time", limit)
        self.jupyter = rig.jupyter(self.client)
        for name in FILES:
            make_file(self.jupyter, rig.home(), name)
        self.tabs = [
            EditingTab(browser, self.jupyter, name, autosave=self.random.choice([None, 1]))
            for name in ("one", "two")
        ]
        #: Every word that was typed, by file. And by tab and file, those since the tab loaded.
        self.words = collections.defaultdict(set)
        self.in_tab = collections.defaultdict(set)
        self.was_on_disk = set()
        self.is_cut = False
        self.done = []
        for tab in self.tabs:
            self.open_files(tab)

    def open_files(self, tab):
        for name in FILES:
            tab.open(name)
        tab.show()

    def step(self):
        moves = [self.type] * 5 + [self.save] * 3 + [self.cut_or_restore] * 2 + [self.reload]
        move, tab, name = map(self.random.choice, (moves, self.tabs, FILES))
        self.done.append(f"{move.__name__} {self.tabs.index(tab)} {name}")
        move(tab, name)
        self.check_claims()

    def type(self, tab, name):
        word = f"w{len(self.done)}x"
        Editor(tab, name).type(word)
        self.words[name].add(word)
        self.in_tab[tab, name].add(word)

    def save(self, tab, name):
        Editor(tab, name).save()

    def cut_or_restore(self, *_):
        self.is_cut = not self.is_cut
        if self.is_cut:
            self.rig.cut_link()
        else:
            if self.random.random() < 0.5:  # what was on its way is lost, or else it lands late
                self.rig.kill_ssh()
            self.rig.restore_link()

    def reload(self, tab, _):
        if self.is_cut:
            self.cut_or_restore()
        wait_for(self.answers, "Jupyter")
        self.assert_no_stray_dialog(tab)
        tab.reload()
        self.open_files(tab)
        for name in FILES:
            self.in_tab[tab, name].clear()

    def answers(self):
        try:
            return self.jupyter.request("GET", "api", timeout=2).ok
        except OSError:
            return False

    def on_disk(self, name):
        return set(typed_in(self.rig.home() / name).split())

    def check_claims(self):
        for name in FILES:
            # No save is ever told to overwrite, so a word that has reached the disk stays there.
            earlier = self.was_on_disk & self.words[name]
            self.was_on_disk |= self.soon(
                lambda: earlier <= (now := self.on_disk(name)) and now,  # noqa: B023
                f"{earlier} to be in {name} still",
            )
        for tab in self.tabs:
            self.soon(lambda: not self.false_claims(tab), lambda: self.false_claims(tab))  # noqa: B023

    def soon(self, condition, what):
        """A page may take a moment to draw what it knows, and Jupyter to write a file."""
        return wait_for(condition, lambda: f"{what() if callable(what) else what}: {self.done}", 5)

    def false_claims(self, tab):
        claims, kept = tab.page.evaluate(CLAIMS), set(re.findall(r"w\d+x", tab.kept()))
        notices, false = claims["notices"], []
        for name in FILES:
            typed, on_disk = self.in_tab[tab, name], self.on_disk(name)
            about_it = [text for text in notices if name in text]
            if typed - on_disk:
                false += [f"{name} looks saved"] * (name in claims["clean"])
                false += [text for text in notices if re.search("are saved|no unsaved", text)]
                false += [text for text in about_it if "Nothing that you typed" in text]
            if typed - on_disk - kept:
                false += [text for text in about_it if "edits are kept" in text]
            if not (on_disk & self.words[name]) - typed:
                false += [text for text in about_it if "is newer" in text]
            if name in claims["clean"]:
                false += [text for text in about_it if "Not saved" in text]
        return false

    def assert_no_stray_dialog(self, tab):
        assert set(tab.dialogs_shown()) <= {"File Changed"}, self.done

    def end(self):
        job = self.client.event("ready")["job_id"]
        endings = {"scancel": f"scancel {job}", "kill": f"scancel --full --signal=KILL {job}"}
        how = self.random.choice([*endings, *["stop"] * (not self.is_cut)])
        self.done.append(how)
        if how == "kill":  # which may leave no process to tidy up
            self.rig.undo.callback(self.rig.remove_private_folders, "besso")
        if how == "stop":
            self.rig.gpunb("stop", "login")
        else:
            self.rig.on("login", endings[how])
        self.type(self.random.choice(self.tabs), self.random.choice(FILES))
        wait_for(lambda: not self.rig.jobs(), "the job to end")
        self.rig.restore_link()
        self.client.finish()
        self.check_claims()
        for tab in self.tabs:
            self.assert_no_stray_dialog(tab)
            if self.random.random() < 0.5:
                tab.page.close(run_before_unload=True)

    def assert_nothing_is_lost(self):
        if all(self.words[name] <= self.on_disk(name) for name in FILES):
            return
        client = self.rig.connect("login", "--module", self.module)
        tab = EditingTab(self.browser, self.rig.jupyter(client), "later").show()
        for name in FILES:
            missing = self.words[name] - self.on_disk(name)
            if missing:
                tab.open(name)
                expect(tab.notice(f"kept unsaved edits to {name}").first).to_be_visible()
                for offer in tab.show().offers.filter(has_text=name).all():
                    text = tab.download(offer)
                    assert name.endswith(".txt") or json.loads(text)["cells"]
                    missing -= set(re.findall(r"w\d+x", text))
            assert not missing, self.done


@pytest.mark.long
@pytest.mark.thorough
def test_every_edit_is_on_disk_or_offered_and_no_notice_is_false(rig, browser, edit_seed):
    session = Round(rig, browser, edit_seed)
    for tab in session.tabs:
        # A save that meets a newer file asks, and may do so long after the key was pressed.
        asking = tab.dialog.filter(has_text="File Changed")
        tab.page.add_locator_handler(asking, lambda dialog: dialog.get_by_text("Cancel").click())

    for _ in range(STEPS):
        session.step()
    session.end()

    session.assert_nothing_is_lost()
