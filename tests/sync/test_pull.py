import io
import os
import random

import pytest

from jupyterlab_gpu.client.errors import Failure
from jupyterlab_gpu.client.ssh.connection import Lost
from jupyterlab_gpu.files import names
from jupyterlab_gpu.files.frames import Frames
from jupyterlab_gpu.files.receiving import IncomingFile
from jupyterlab_gpu.files.sending import Heading, Outcome
from jupyterlab_gpu.files.tree import Tree, link_digest, new_digest, short_hex
from tests.sync.folders import Link

LARGE = random.Random(0).randbytes(8_000_000)


def test_it_brings_what_changed_there_and_leaves_what_changed_here(folders):
    folders.start_with(notebook="0", code="0", deleted="0")
    folders.there.write("notebook", "1")
    folders.there.write("out/new", "2")
    folders.here.write("code", "3")
    (folders.here / "deleted").unlink()

    assert sorted(folders.pull().fetched) == ["notebook", "out/new"]
    assert folders.here.contents() == {"notebook": "1", "out/new": "2", "code": "3"}
    assert list(folders.pull("deleted").fetched) == ["deleted"]


def test_it_never_deletes(folders):
    folders.start_with(code="0")
    folders.there.write("result", "1")
    folders.pull()
    for name in ("code", "result"):
        (folders.there / name).unlink()

    assert folders.pull().gone == ["code", "result"]
    assert folders.here.contents() == {"code": "0", "result": "1"}


def test_after_a_conflict_both_versions_end_up_on_both_sides(folders):
    folders.start_with(**{"a.py": "0"})
    folders.here.write("a.py", "ours")
    folders.there.write("a.py", "theirs")

    copy = folders.pull().conflicts["a.py"]

    assert (copy[:10], copy[-3:]) == ("a.cluster-", ".py")
    assert folders.here.contents() == {"a.py": "ours", copy: "theirs"}
    assert folders.pull().conflicts == {}
    assert folders.push().conflicts == []
    assert folders.there.contents() == folders.here.contents()


def test_ignored_results_come_only_by_name_and_are_then_kept_up_to_date(folders):
    folders.start_with(**{".gitignore": "runs/\n*.pt\n"})
    for name in (
        "runs/1/best.pt",
        "runs/__pycache__/x",
        "__pycache__/x",
        "env/pyvenv.cfg",
        "other",
    ):
        folders.there.write(name, "0")

    assert list(folders.pull("runs").fetched) == ["runs/1/best.pt"]
    folders.there.write("last.pt", "1")
    plain = folders.pull()
    assert (list(plain.fetched), plain.ignored) == (["other"], ["last.pt"])
    folders.push()
    folders.there.write("runs/1/best.pt", "2")
    assert list(folders.pull("runs/1/best.pt").fetched) == ["runs/1/best.pt"]


def test_a_large_file_is_absent_after_a_cut_and_then_resumed(folders):
    folders.there.write("model.pt", LARGE)
    for _ in range(2):
        with pytest.raises(Lost):
            folders.pull(link=Link(lasts=3_500_000))
        assert not (folders.here / "model.pt").exists()
    assert folders.push().sent == {}

    folders.pull()

    assert folders.link.carried < 2_000_000
    assert os.listdir(folders.here.root) == ["model.pt"]
    assert (folders.here / "model.pt").read_bytes() == LARGE


@pytest.mark.parametrize("new", [LARGE[::-1], LARGE[:100]], ids=["other", "shorter"])
def test_a_file_that_has_changed_since_the_cut_starts_again(folders, new):
    folders.there.write("model.pt", LARGE)
    with pytest.raises(Lost):
        folders.pull(link=Link(lasts=3_500_000))
    folders.there.write("model.pt", new)

    folders.pull()

    assert (folders.here / "model.pt").read_bytes() == new


def test_nothing_comes_into_git_or_through_a_link(folders, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (folders.here / "data").symlink_to(outside)
    for name in ("data/x", ".git/hooks/pre-commit", "sub/.GIT/config", ".gpunb/x"):
        folders.there.write(name, "1")
    (folders.there / "key").symlink_to("/etc/passwd")

    assert list(folders.pull().problems) == ["data"]
    assert list(folders.pull("key", "key/x").problems) == ["key"]
    assert (os.listdir(folders.here.root), os.listdir(outside)) == (["data"], [])


def test_a_name_that_is_not_there_gets_the_nearest(folders):
    folders.there.write("results/a.pt", "")

    missing = folders.pull("reslts", "results/*").missing

    assert missing == {"reslts": "results", "results/*": None}


def test_a_folder_that_was_never_pushed_is_explained(folders):
    with pytest.raises(Failure, match="There is no folder"):
        folders.pull()


@pytest.mark.parametrize(
    ("path", "link"),
    [
        *(
            (path, None)
            for path in ("../x", "/x", "a/../../x", "a//x", ".git/x", ".Git. /x", "a\0")
        ),
        *(("a/x", link) for link in ("/etc", "../..", "b/../../..", "../.git", "..\\..", "C:x")),
    ],
)
def test_a_name_or_link_from_a_faulty_other_end_is_refused(tmp_path, path, link):
    (root := tmp_path / "project").mkdir()
    sent = io.BytesIO()
    frames = Frames(sent, sent)
    Heading(link=link or "").write(frames)
    frames.write(b"")
    frames.write_fields(*Outcome(link_digest(link) if link else short_hex(new_digest())))
    sent.seek(0)

    _, written = IncomingFile(Tree(os.fsencode(root)), path, None).receive(frames)

    assert written.problem
    assert not sent.read()
    assert {each.name for each in tmp_path.rglob("*")} <= {"project", "a"}


@pytest.mark.parametrize("name", ["a\\..\\b", "C:x", "file:stream", "NUL.txt", "com1", "dot.", "?"])
def test_names_that_mean_something_else_on_windows_are_refused_there(monkeypatch, name):
    names.check(name)

    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        with pytest.raises(names.Problem):
            names.check(name)
