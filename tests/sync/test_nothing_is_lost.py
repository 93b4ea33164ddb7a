"""Seeded rounds of edits on both sides, with pushes and pulls that may be cut off at any byte."""

import contextlib
import os
import random
import shutil

import pytest

from jupyterlab_gpu.client.ssh.connection import Lost
from tests.sync.folders import Link

NAMES = [
    "train.py",
    "data",
    "a b",
    "-rf",
    "$(touch pwned)",
    'it\'s "x"',
    "new\nline",
    "\x1b[31m",
    "back\\slash",
    "*",
    "é",
    "e\u0301",
    "数据.ipynb",
    os.fsdecode(b"\xff\xfe"),
    "...",
    " ",
    "n" * 255,
]
STEPS = 40


class Story:
    def __init__(self, folders, seed):
        self.folders, self.random = folders, random.Random(seed)
        self.names = self.random.sample(NAMES, 4)
        self.written, self.discarded = set(), set()
        folders.push()
        self.start_up = folders.link.carried  # the bytes before anything is moved
        for name in self.names[:3]:
            self._write(folders.here, name)
        folders.push()

    def step(self):
        side = self.random.choice([self.folders.here, self.folders.there])
        edits = [self.create, self.change, self.change, self.rename, self.delete, self.link]
        if self.random.random() < 0.3:
            return self.transfer()
        with contextlib.suppress(OSError, IndexError):  # such as a file in place of a folder
            return self.random.choice([self.create, self.change_both, *edits])(side)

    def create(self, side):
        self._write(side, self._new_path(side))

    def change(self, side):
        self._write(side, self.random.choice(self._files(side)))

    def change_both(self, side):
        path = self.random.choice(self._files(side))
        for each in (self.folders.here, self.folders.there):
            self._write(each, path)

    def rename(self, side):
        old, new = side / self._file_or_its_folder(side), side / self._new_path(side)
        if not os.path.lexists(new):
            new.parent.mkdir(parents=True, exist_ok=True)
            old.rename(new)

    def delete(self, side):
        before, path = side.contents(), side / self._file_or_its_folder(side)
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.discarded |= {*before.values()} - {*side.contents().values()}

    def link(self, side):
        (side / self.random.choice(self.names)).symlink_to(f"nowhere{self.random.random()}")

    def transfer(self):
        lasts = self.start_up + int(2 ** self.random.uniform(4, 20))
        link = Link(self.random.choice([None, lasts]))
        with contextlib.suppress(Lost):
            self.random.choice([self.folders.push, self.folders.pull])(link=link)

    def check_nothing_is_lost(self):
        found = {*self.folders.here.contents().values(), *self.folders.there.contents().values()}
        files = {content for content in found if not content.startswith("-> ")}
        assert labels(self.written - self.discarded - files) == [], "lost"
        assert labels(files - self.written) == [], "not whole"

    def settle(self):
        """As the messages tell a user to: pull, rename what is in the way, and push."""
        for number in range(20):
            problems = {**self.folders.pull().problems, **self.folders.push().problems}
            if not problems:
                return
            (self.folders.here / min(problems)).rename(self.folders.here / f"moved {number}")
        pytest.fail(f"still in the way: {problems}")

    def _write(self, side, path):
        # Most have one size, so that only a digest tells them apart.
        content = f"{len(self.written):04} " * self.random.choice([1, 1, 1, 50, 60_000])
        if not (side / path).is_symlink():
            old = side.contents().get(path)
            side.write(path, content)
            self.written.add(content)
            self.discarded.add(old)

    def _new_path(self, side):
        return "/".join(self.random.choices(self.names, k=self.random.choice([1, 1, 2, 3])))

    def _files(self, side):
        return sorted(path for path, text in side.contents().items() if not text.startswith("-> "))

    def _file_or_its_folder(self, side):
        path = self.random.choice(sorted(side.contents()))
        return self.random.choice([path, path, path.partition("/")[0]])


def labels(contents):
    return sorted(f"{content[:4]}, {len(content)} bytes" for content in contents)


@pytest.mark.thorough(after=3)
@pytest.mark.parametrize("seed", range(120))
def test_no_content_is_lost_and_both_sides_converge(folders, seed):
    story = Story(folders, seed)

    for _ in range(STEPS):
        story.step()
        story.check_nothing_is_lost()
    story.settle()

    story.check_nothing_is_lost()
    assert folders.here.contents() == folders.there.contents()
    assert (folders.push().sent, folders.pull().fetched) == ({}, {})
    assert [path.name for path in folders.there.root.parent.iterdir()] == ["project"]
