import os
import subprocess
import sys

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.ssh.connection import Lost
from jupyterlab_gpu.client.state import store
from jupyterlab_gpu.client.sync import push
from tests.sync.folders import Link

LARGE = b"x" * 3_000_000


def test_only_what_has_changed_is_sent(folders):
    first = folders.start_with(a="1", src__b="2", big=LARGE)
    folders.here.write("src/b", "3")

    second = folders.push()

    assert (sorted(first.sent), second.sent) == (["a", "big", "src/b"], {"src/b": 1})
    assert folders.link.carried < len(LARGE) / 10
    assert folders.there.contents() == folders.here.contents()
    assert (second.folder, sorted(second.files)) == (folders.dir, ["a", "big", "src/b"])


def test_an_edit_that_keeps_the_size_and_the_time_is_sent(folders):
    folders.here.write("a", "1")
    os.utime(folders.here / "a", (1e9, 1e9))
    folders.push()
    folders.here.write("a", "2")
    os.utime(folders.here / "a", (1e9, 1e9))

    assert list(folders.push().sent) == ["a"]


def test_python_never_runs_its_compiled_copy_of_an_earlier_version(folders):
    def imported(value):
        folders.here.write("model.py", f"print({value})")
        folders.push()
        command = [sys.executable, "-E", "-c", "import model"]
        return int(subprocess.check_output(command, cwd=folders.there.root))

    assert [imported(value) for value in range(5)] == [0, 1, 2, 3, 4]


def test_a_file_that_changed_on_both_sides_is_not_sent(folders):
    folders.start_with(both="0", theirs="0")
    folders.here.write("both", "1")
    folders.there.write("both", "2")
    folders.there.write("theirs", "3")

    pushed = folders.push()

    assert (pushed.conflicts, pushed.newer_there, pushed.sent) == (["both"], ["theirs"], {})
    assert folders.there.contents() == {"both": "2", "theirs": "3"}


def test_a_file_that_changes_there_during_the_push_is_not_overwritten(folders):
    folders.start_with(a="0")
    folders.here.write("a", LARGE)

    pushed = folders.push(
        Link(meanwhile=lambda it: it.carried > 1e6 and folders.there.write("a", "1"))
    )

    assert list(pushed.problems) == ["a"]
    assert folders.there.contents() == {"a": "1"}


def test_a_file_that_changes_here_while_it_is_read_does_not_arrive_torn(folders):
    folders.start_with(a="0")
    folders.here.write("a", LARGE)

    pushed = folders.push(
        Link(meanwhile=lambda it: it.carried > 1e6 and folders.here.write("a", "1"))
    )

    assert pushed.problems == {"a": "it is still being written"}
    assert folders.there.contents() == {"a": "0"}


def test_it_deletes_only_what_it_sent_and_is_unchanged_there(folders):
    folders.there.write("was there", "0")
    folders.here.write("was there", "0")
    folders.start_with(old__sent="1", edited="2")
    folders.there.write("edited", "3")
    folders.there.write("result", "4")
    folders.pull("result")
    for name in ("old/sent", "edited", "result", "was there"):
        (folders.here / name).unlink()
    (folders.here / "old").rmdir()

    pushed = folders.push()

    assert (pushed.deleted, pushed.kept_there) == (["old/sent"], ["edited", "result", "was there"])
    assert sorted(os.listdir(folders.there.root)) == ["edited", "result", "was there"]


@pytest.mark.parametrize("way", ["ignored", "linked", "a cache"])
def test_a_folder_that_is_only_out_of_sight_is_not_deleted_there(folders, tmp_path, way):
    folders.start_with(data__x="1")
    if way == "ignored":
        folders.ignore = ("data/",)
    elif way == "linked":
        (folders.here / "data").symlink_to((folders.here / "data").rename(tmp_path / "disk"))
    else:
        folders.here.write("data/CACHEDIR.TAG", "")

    assert folders.push().deleted == []
    assert folders.there.contents() == {"data/x": "1"}


def test_a_purged_folder_is_filled_again(folders, tmp_path):
    folders.start_with(a="1", src__b="2")
    folders.there.root.rename(tmp_path / "purged")

    assert sorted(folders.push().sent) == ["a", "src/b"]


def test_with_its_notes_lost_it_sends_no_equal_file_and_overwrites_no_other(folders):
    folders.start_with(same=LARGE, differs="1")
    folders.here.write("differs", "2")
    [notes] = store.file_of("synced", "").parent.glob("*.json")
    notes.write_text('{"format": 1, "files": [')

    pushed = folders.push()

    assert (pushed.sent, pushed.conflicts) == ({}, ["differs"])


def test_a_file_that_arrived_just_before_a_cut_is_no_conflict_later(folders):
    folders.start_with(a="0")
    folders.here.write("a", "1")
    folders.here.write("z", LARGE)
    with pytest.raises(Lost):
        folders.push(Link(lasts=1_000_000))
    assert folders.there.contents() == {"a": "1"}
    folders.here.write("a", "2")

    assert sorted(folders.push().sent) == ["a", "z"]


def test_a_file_can_become_a_folder_and_back(folders):
    folders.start_with(a="1", b__c="2")
    (folders.here / "a").rename(folders.here / "t")
    (folders.here / "b").rename(folders.here / "a")
    (folders.here / "t").rename(folders.here / "b")

    assert folders.push().problems == {}
    assert folders.there.contents() == {"a/c": "2", "b": "1"}


def test_empty_folders_permissions_and_inner_links_arrive(folders):
    (folders.here / "logs").mkdir()
    (folders.here / "link").symlink_to("run.sh")
    for name, mode in {"run.sh": 0o755, "secret": 0o600, "later.sh": 0o644}.items():
        folders.here.write(name, "")
        (folders.here / name).chmod(mode)
    folders.push()
    (folders.here / "later.sh").chmod(0o755)
    folders.push()

    modes = [(folders.there / name).stat().st_mode for name in ("run.sh", "later.sh", "secret")]
    assert modes[2] & 0o777 == 0o600
    assert all(mode & 0o100 for mode in modes[:2])
    assert (folders.there / "logs").is_dir()
    assert os.readlink(folders.there / "link") == "run.sh"


def test_links_that_lead_out_and_special_files_are_mentioned_once(folders):
    targets = {"abs": "/etc/passwd", "up": "../x", "round": "a/../..", "git": ".git/hooks"}
    for name, target in targets.items():
        (folders.here / name).symlink_to(target)
    os.mkfifo(folders.here / "pipe")

    assert folders.push().passed_over == sorted([*targets, "pipe"])
    assert (folders.push().passed_over, folders.there.contents()) == ([], {})


def test_nothing_is_written_through_a_link_on_the_cluster(folders, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("theirs")
    folders.push()
    (folders.there / "data").symlink_to(outside)
    (folders.there / "file").symlink_to(outside / "file")

    pushed = folders.start_with(data__x="1", data__deep__y="2", file="3", other="4")

    assert (list(pushed.sent), sorted(pushed.problems)) == (["other"], ["data", "file"])
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"file": "theirs"}


def test_only_a_large_first_push_needs_approval_and_a_refusal_sends_nothing(folders, monkeypatch):
    def refuse(sizes):
        raise Failure(str(sizes), advice="")

    monkeypatch.setattr(push, "LARGE_BYTES", 5)
    folders.here.write("data", "123456")
    for _ in range(2):
        with pytest.raises(Failure, match="'data': 6"):
            folders.push(approve=refuse)
    assert not folders.there.root.exists()
    folders.push(approve=lambda sizes: None)
    folders.here.write("more", "123456")

    assert list(folders.push(approve=refuse).sent) == ["more"]


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("$HOME", "cannot live in"),
        ("$NO_SUCH_VARIABLE/x", r"uses \$NO_SUCH_VARIABLE"),
        ("/proc/project", "cannot be made"),
        ("/etc/passwd", "cannot be read: not a directory"),
        ("{root}/copy", "one is inside the other"),
    ],
)
def test_a_dir_that_cannot_be_used_is_explained(folders, folder, words):
    folders.dir = folder.format(root=folders.here.root)

    with pytest.raises(Failure, match=words):
        folders.start_with(a="1")
