import os
import random
import subprocess

import pytest

from jupyterlab_gpu.client.sites.project import Project
from jupyterlab_gpu.client.sync.ignore import Ignore
from tests.sync.folders import Side

NAMES = ["a", "b", "c.py", "d.log", "e f", "#g"]
PARTS = [*NAMES[:5], "\\#g", "*", "*", "**", "*.py", "?", "[ab]", "[!a]", "\\"]


def random_line(chance):
    line = "/".join(chance.choices(PARTS, k=chance.choice([1, 1, 1, 2, 3])))
    return chance.choice(["", "", "!", "/", "!/"]) + line + chance.choice(["", "", "/", " "])


def not_ignored(root, ignore, folder=""):
    for entry in os.scandir(root / folder):
        path = folder + entry.name
        if entry.name != ".git" and not ignore.ignores(path, entry.is_dir()):
            yield from not_ignored(root, ignore, f"{path}/") if entry.is_dir() else [path]


@pytest.mark.thorough(after=1)
@pytest.mark.parametrize("seed", range(10))
def test_it_ignores_what_git_does(tmp_path, home, seed):
    chance, repository = random.Random(seed), Side(tmp_path / "repository")
    subprocess.run(["git", "init", "-q", repository.root], check=True)
    for folder in ("", "a/", "b/", "a/a/", "a/b/", "a/a/b/"):
        for name in NAMES[2:]:
            repository.write(f"project/{folder}{name}", "")
    root = repository / "project"
    for _ in range(100):
        written = {}
        for name in ("project/.gitignore", "project/a/.gitignore"):
            written[name] = [random_line(chance) for _ in range(chance.randrange(5))]
        written[chance.choice([".gitignore", ".git/info/exclude"])] = ["*.log", "/project/b/c.py"]
        for name, lines in written.items():
            repository.write(name, "\n".join(lines))
        command = ["git", "ls-files", "-z", "--others", "--exclude-standard"]
        by_git = subprocess.check_output(command, cwd=root, text=True).split("\0")[:-1]

        assert sorted(not_ignored(root, Ignore(Project(root)))) == sorted(by_git), written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_gitignore_as_windows_saves_it_is_read(folders, encoding):
    folders.here.write(".gitignore", "données\r\n*.log\r\n".encode(encoding))

    assert list(folders.start_with(**{"données": "", "a.log": ""}).sent) == [".gitignore"]


def test_the_key_beats_gitignore_and_a_change_of_rules_takes_effect(folders):
    folders.start_with(**{".gitignore": "*.csv", "small.csv": "", "notes": "0"})
    folders.ignore = ("!small.csv", "notes")
    folders.here.write("notes", "1")

    assert [list(folders.push().sent) for _ in range(2)] == [["small.csv"], []]


def test_environments_caches_and_git_are_left_out_unasked(folders):
    clutter = (".git/HEAD", "env/pyvenv.cfg", "env/bin/python", "a/__pycache__/x", ".x.py.swp")
    for path in (*clutter, "a/x.py"):
        folders.here.write(path, "")

    assert list(folders.push().sent) == ["a/x.py"]


def test_a_repository_that_ignores_the_whole_project_does_not_count(folders, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".gitignore").write_text("*\n")

    assert list(folders.start_with(a="").sent) == ["a"]
