"""Noticing saves, and pushing them to a real folder on this computer."""

import os
import queue
from contextlib import closing

import pytest

from jupyterlab_gpu.client.cancellation import Cancellation
from jupyterlab_gpu.client.cli.verbs.connect import _check_can_sync
from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.prompter import Nobody
from jupyterlab_gpu.client.remote.caller import Caller
from jupyterlab_gpu.client.remote.site_login import SiteLogin
from jupyterlab_gpu.client.sites import project_file
from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sites.request import LoginSettings, Request
from jupyterlab_gpu.client.state import projects
from jupyterlab_gpu.client.sync import saves
from jupyterlab_gpu.client.sync.saves import Saves
from jupyterlab_gpu.client.sync.sides import Place
from jupyterlab_gpu.client.sync.syncing import Syncing
from tests.waiting import PATIENCE, wait_for


@pytest.fixture
def root(tmp_path):
    (tmp_path / "here").mkdir()
    write(tmp_path / "here/gpunb.toml", "")
    return tmp_path / "here"


def write(path, text):
    """With an old date, or its stamp would change once more as it aged."""
    path.write_text(text)
    os.utime(path, (0, 0))


def watch(root, *steps):
    """Takes one step in each pause. Returns how many were left once a save was reported."""
    left = list(steps)
    watcher = Saves(Project(root, ignore=("*.log",)), lambda _: left.pop(0)())
    watcher.look()
    watcher.await_save(PATIENCE)
    return len(left)


def nothing():
    pass


def test_a_burst_is_one_save_and_ignored_or_editors_files_are_none(root, monkeypatch):
    monkeypatch.setattr(saves, "PAUSE_PER_SECOND_OF_SCAN", 0)

    def writes(name):
        return lambda: write(root / name, name)

    noise = map(writes, ["run.log", "4913", "a.py~", ".a.py.swp", "#a.py#", "a.py___jb_tmp___"])
    burst = map(writes, ["a.py", "b.py", "c.py"])

    assert watch(root, *noise, nothing, *burst, nothing, nothing) == 1


def test_a_new_rule_in_gitignore_is_heeded(root):
    write(root / "data", "1")
    watcher = Saves(Project(root), lambda _: None)
    watcher.look()
    write(root / ".gitignore", "data")
    assert watcher.look()

    write(root / "data", "22")
    assert not watcher.look()


def test_a_file_that_is_being_edited_is_seen_between_the_scans_of_a_large_project(
    root, monkeypatch
):
    monkeypatch.setattr(saves, "PAUSE_PER_SECOND_OF_SCAN", 1e12)
    watcher = Saves(Project(root), lambda _: None)
    watcher.look()
    write(root / "a.py", "1")
    assert watcher.look()

    write(root / "a.py", "22")
    watcher.await_save(PATIENCE)
    assert not watcher.look()


class Listener:
    """The View of a sync, which also hears of each push and failure."""

    def __init__(self):
        self.news = queue.SimpleQueue()
        self.pushed = self.failed = self.news.put

    def show(self, event):
        pass

    def next(self, kind=object):
        while not isinstance(found := self.news.get(timeout=PATIENCE), kind):
            pass
        return found


def test_a_project_that_has_gone_deletes_nothing_and_is_sent_again_once_it_is_back(root, tmp_path):
    there, listener = tmp_path / "there", Listener()
    write(root / "a.py", "1")
    with (
        SiteLogin(LoginSettings("local", None), Caller(listener, Nobody(), Cancellation())) as site,
        closing(Syncing(site.share, Place(Project(root), str(there)), listener)),
    ):
        assert set(listener.next().sent) == {"a.py", "gpunb.toml"}
        away = root.rename(tmp_path / "away")
        root.mkdir()
        assert "has gone" in listener.next(Failure).what
        assert (there / "a.py").read_text() == "1"

        write(away / "a.py", "22")
        away.replace(root)
        wait_for(lambda: (there / "a.py").read_text() == "22", "the save")


def test_sync_is_refused_where_it_could_do_nothing(root):
    for request, detach, said in [
        (Request("lab"), False, "no gpunb.toml"),
        (Request("local", project=Project(root)), False, "nothing to send"),
        (Request("lab", project=Project(root), dir="lab"), True, "--detach"),
    ]:
        with pytest.raises(Failure, match=said):
            _check_can_sync(request, detach)


def test_a_change_to_ignore_counts_once_it_is_approved(root, tmp_path, home):
    there, listener = tmp_path / "there", Listener()
    with (
        SiteLogin(LoginSettings("local", None), Caller(listener, Nobody(), Cancellation())) as site,
        closing(Syncing(site.share, Place(Project(root), str(there)), listener)),
    ):
        listener.next()
        write(root / "gpunb.toml", 'ignore = ["big"]')
        projects.approve(project_file.read(root / "gpunb.toml"))
        wait_for(lambda: "big" in (there / "gpunb.toml").read_text(), "the first save")
        write(root / "big", "1")
        write(root / "small", "1")
        wait_for((there / "small").exists, "the second save")

    assert not (there / "big").exists()
