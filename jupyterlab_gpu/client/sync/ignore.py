"""Which of a project's files stay where they are: by .gitignore files, and the key `ignore`."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import webencodings

from ...files import names
from ..errors import bad_input
from ..sites.project import Project

_CLUTTER = ("__pycache__", ".ipynb_checkpoints", ".DS_Store", ".virtual_documents")
# NFS's deleted files, Jupyter's copies while it saves, and vim's swap files.
_TEMPORARY = re.compile(r"\.nfs[0-9a-f]{8,}|\.~.*|\..*\.sw[opx]")
#: A folder that holds one of these is an environment or a cache, and works only where it was made.
_MARKS_OF_TOOLS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")


def is_clutter(name: str) -> bool:
    """Whether it is left out of every project."""
    return name in _CLUTTER or (name[0] == "." and bool(_TEMPORARY.fullmatch(name)))


def is_made_by_a_tool(listing: Mapping[str, str]) -> bool:
    return any(mark in listing for mark in _MARKS_OF_TOOLS)


class _Line(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool  # or else it begins with '!'
    is_for_folders: bool
    is_for_names: bool  # in any folder; or else it is for paths


class _Rules:
    """The lines of one file. They are for paths from its folder, which may be above the project."""

    def __init__(self, lines: Iterable[str], folder: str = "", above: str = "") -> None:
        self.lines = [line for line in lines if line.strip() and not line.startswith("#")]
        self._skip = len(folder) + 1 if folder else 0
        self._above = above

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        """Whether they ignore it, or None if they do not speak of it."""
        path = self._above + path[self._skip :]
        name = path.rpartition("/")[2]
        if self._any_for_names.match(name) or self._any_for_paths.search(path):
            for line in reversed(self._parsed):
                # pathspec's regexes also match what is inside a folder, and then fill a group.
                match = line.regex.search(name if line.is_for_names else path)
                if match and not match.lastgroup and (is_folder or not line.is_for_folders):
                    return line.ignores
        return None

    def ignores_the_project(self) -> bool:
        parts, from_its_folder = self._above.split("/")[:-1], _Rules(self.lines)
        return any(from_its_folder.verdict(path, True) for path in accumulate(parts, names.child))

    @cached_property
    def fingerprint(self) -> str:
        text = ascii((self.lines, self._skip, self._above))
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    @cached_property
    def _parsed(self) -> list[_Line]:
        return list(filter(None, map(_read_line, self.lines)))

    @cached_property
    def _any_for_names(self) -> re.Pattern[str]:
        return _any_of(line for line in self._parsed if line.is_for_names)

    @cached_property
    def _any_for_paths(self) -> re.Pattern[str]:
        return _any_of(line for line in self._parsed if not line.is_for_names)


def _any_of(lines: Iterable[_Line]) -> re.Pattern[str]:
    """One regex rules out most files, far sooner than the lines can in turn."""
    regexes = (re.sub(r"\(\?P<\w+>", "(?:", line.regex.pattern) for line in lines)
    return re.compile("|".join(regexes) or "^(?!)")


def _read_line(text: str) -> _Line | None:
    """None for one that git, too, would pass over."""
    from pathspec import GitIgnoreSpec

    text = re.sub(r"(?<!\\) +$", "", text)
    # To git, '/**' means what is inside a folder, and not the folder.
    pattern = re.sub(r"/\*\*$", "/**/*", text.removesuffix("/"))
    if is_for_names := "/" not in pattern:  # anchored, it is quicker to match
        pattern = re.sub(r"^!?", r"\g<0>/", pattern)
    with suppress(ValueError, re.error):
        for each in GitIgnoreSpec.from_lines([pattern]).patterns:
            if each.regex:
                return _Line(each.regex, bool(each.include), text.endswith("/"), is_for_names)
    return None


class Ignore:
    """A project's rules. It reads each .gitignore once, so it is for one push or pull."""

    def __init__(self, project: Project) -> None:
        self._root = project.root
        self._own = _Rules(project.ignore)
        self._by_folder: dict[str, Sequence[_Rules]] = {}

    def ignores(self, path: str, is_folder: bool = False) -> bool:
        """Whether the path is ignored, given that its folder is not."""
        folder, _, name = path.rpartition("/")
        if is_clutter(name):
            return True
        for rules in self._rules_in(folder):
            if (verdict := rules.verdict(path, is_folder)) is not None:
                return verdict
        return False

    def fingerprint(self, folder: str) -> str:
        """It changes whenever the rules for that folder's entries do."""
        return "".join(rules.fingerprint for rules in self._rules_in(folder))

    def _rules_in(self, folder: str) -> Sequence[_Rules]:
        """The strongest first."""
        if folder not in self._by_folder:
            outer = self._rules_in(names.parent(folder)) if folder else self._rules_of_repository()
            here = _Rules(_lines_of(f"{self._root}/{folder}/.gitignore"), folder)
            rules = dict.fromkeys([self._own, here, *outer])
            self._by_folder[folder] = [each for each in rules if each.lines]
        return self._by_folder[folder]

    def _rules_of_repository(self) -> list[_Rules]:
        """Those from above the project, unless they ignore all of it, as a dotfiles' one may."""
        found = []
        for folder in (self._root, *self._root.parents):
            above = "".join(f"{part}/" for part in self._root.relative_to(folder).parts)
            found += [_Rules(_lines_of(folder / ".gitignore"), above=above)] if above else []
            if (folder / ".git").exists():
                found.append(_Rules(_lines_of(folder / ".git/info/exclude"), above=above))
                return [] if any(each.ignores_the_project() for each in found) else found
        return []


def _lines_of(path: Path | str) -> list[str]:
    try:
        with open(path, "rb") as file:
            text, _ = webencodings.decode(file.read(), "utf-8")
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return []
    except OSError as error:  # to go on might send what it keeps private
        advice = "Make it readable. Nothing was sent."
        raise bad_input(f"{path} cannot be read: {error.strerror}.", advice=advice) from error
    return re.split(r"\r\n?|\n", text)
