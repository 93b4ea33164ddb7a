"""Follows a requirements file through all that it includes, and makes one recipe of it.

pip is given the recipe, and not the files. So what is built is exactly what the digest is of,
whatever has become of the cluster's copies.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..errors import bad_input
from .own_package import PYPROJECT, USUAL_IMPORT_FOLDERS, MetadataWheel, read_own_package
from .project_files import ProjectFiles

# These follow pip's own reading of a line.
_COMMENT = re.compile(r"(^|\s+)#.*")
_OPTION = re.compile(r"(?:(-[rcef])|(--[a-z-]+)[=\s])\s*(.+)")
_LONG = {"--requirement": "-r", "--constraint": "-c", "--editable": "-e", "--find-links": "-f"}
_HASH = re.compile(r"\s+--hash[=\s]\s*\S+|^--require-hashes$")
_PATH = re.compile(r"(?:file:)?(?P<path>[^:;@]+?)(?:#egg=[\w.-]+)?(?P<extras>\[[\w\s,.-]*\])?\s*")
_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar\.\w+)$")
_ON_THE_CLUSTER = re.compile(r"/|~|\$\{|[A-Za-z][\w+.-]+:/")
_OTHER_FORMATS = re.compile(r"(.*\.(ya?ml|lock|toml|py|cfg)|Pipfile)", re.I)


@dataclass
class Recipe:
    requirements: list[str] = field(default_factory=list)  # lines for pip's -r
    constraints: list[str] = field(default_factory=list)  # and for its -c
    editables: list[str] = field(default_factory=list)
    wheels: list[tuple[MetadataWheel, str]] = field(default_factory=list)  # each with its [extras]
    import_folders: list[str] = field(default_factory=lambda: list(USUAL_IMPORT_FOLDERS))
    other_inputs: list[str] = field(default_factory=list)  # what pip reads in the project itself
    warnings: list[str] = field(default_factory=list)

    def digest(self) -> str:
        facts = json.dumps({**asdict(self), "warnings": None}, sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:12]

    def files(self) -> dict[str, bytes]:
        """What scripts/build-environment.sh reads, by name."""
        unhashed = [_HASH.sub("", line) for line in self.requirements]
        lists = {
            "requirements.txt": [*unhashed, *self.editables],
            "constraints.txt": [_HASH.sub("", line) for line in self.constraints],
            "own-packages": [wheel.file_name + extras for wheel, extras in self.wheels],
            "import-folders": self.import_folders,
        }
        if any(map(_HASH.search, [*self.requirements, *self.constraints])):
            lists |= {"hashed.txt": self.requirements, "hashed-constraints.txt": self.constraints}
        # pip reads a file with no mark in the locale's encoding.
        marks = {name: "\ufeff" * name.endswith(".txt") for name in lists}
        return {
            name: (marks[name] + "".join(f"{line}\n" for line in lines)).encode()
            for name, lines in lists.items()
        } | {wheel.file_name: wheel.content() for wheel, _ in self.wheels}


def read_recipe(root: Path, requirements: str) -> Recipe:
    """Reads the requirements.txt or pyproject.toml at that path from the project's root."""
    files = ProjectFiles(root)
    reader, name = _Reader(files), files.name(requirements, "'requirements' in gpunb.toml")
    folder, file_name = posixpath.split(name)
    if file_name == PYPROJECT:
        reader.add_own_package(folder or ".", "")
    elif _OTHER_FORMATS.fullmatch(file_name) or files.is_folder(name):
        raise bad_input(
            f"{name} is neither a requirements.txt nor a {PYPROJECT}.",
            advice="Set 'requirements' to one of those. For a conda environment, make it on the "
            "cluster and set 'conda' instead.",
        )
    else:
        reader.add_file(name, is_constraint=False)
    return reader.recipe


class _Reader:
    def __init__(self, files: ProjectFiles) -> None:
        self.recipe = Recipe()
        self._files = files
        self._seen: set[tuple[str, bool]] = set()

    def add_file(self, name: str, is_constraint: bool) -> None:
        if (name, is_constraint) in self._seen:
            return
        self._seen.add((name, is_constraint))
        lines = self.recipe.constraints if is_constraint else self.recipe.requirements
        for number, line in _lines(self._files.text(name)):
            if kept := self._follow(line, f"Line {number} of {name}", posixpath.dirname(name)):
                lines.append(kept)

    def add_own_package(self, folder: str, extras: str) -> None:
        recipe, package = self.recipe, read_own_package(self._files, folder)
        recipe.import_folders = list(dict.fromkeys(recipe.import_folders + package.import_folders))
        recipe.other_inputs += package.backend_inputs
        recipe.warnings += package.warnings
        if package.wheel:
            recipe.wheels.append((package.wheel, extras))
        else:
            recipe.editables.append(f"-e {_quoted(f'./{folder}{extras}')}")

    def _follow(self, line: str, origin: str, folder: str) -> str | None:
        """Takes in whatever the line names in the project. Returns what pip is to see of it."""
        option = _OPTION.fullmatch(line)
        flag = option and (option[1] or _LONG.get(option[2]))
        value = option[3].strip("'\"") if option else line
        if _ON_THE_CLUSTER.match(value) or (line.startswith("-") and not flag):
            return line
        if flag in ("-r", "-c"):
            self.add_file(self._files.name(value, origin, folder), is_constraint=flag == "-c")
            return None
        if flag == "-f":
            return self._find_links(value, origin, folder)
        return None if self._add_package_at(value, origin, is_editable=flag == "-e") else line

    def _find_links(self, path: str, origin: str, folder: str) -> str:
        start = folder if self._files.has(posixpath.join(folder, path)) else ""
        name = self._files.name(path, origin, start)
        for archive in filter(_ARCHIVE.search, self._files.matching(name, "*")):
            self.recipe.other_inputs += [archive, self._files.digest(archive)]
        return f"-f {_quoted(f'./{name}')}"

    def _add_package_at(self, requirement: str, origin: str, is_editable: bool) -> bool:
        """Adds it if it is a package's folder in the project, and returns whether it was.

        An archive is left to pip, but its content goes into the digest.
        """
        wanted, _, marker = requirement.partition(" --")[0].partition(";")
        found = _PATH.fullmatch(wanted)
        path = found["path"] if found else ""
        if not found or not (is_editable or re.search(r"^\.|[/\\]", path) or _ARCHIVE.search(path)):
            return False
        name = self._files.name(path, origin)
        if not self._files.is_folder(name):
            self.recipe.other_inputs.append(self._files.digest(name))
            return False
        if marker:
            raise bad_input(
                f"{origin} puts a condition on {path}, which is part of the project.",
                advice="Remove the ';' and what follows it.",
            )
        self.add_own_package(name, "".join((found["extras"] or "").split()))
        return True


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that says something, joined to those that continue it, after its number."""
    begun, first = "", 0
    for number, line in enumerate([*text.split("\n"), ""], 1):
        first = first or number
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            begun += line[:-1]
            continue
        if whole := " ".join(_COMMENT.sub("", begun + ("" if is_comment else line)).split()):
            yield first, whole
        begun, first = "", 0


def _quoted(path: str) -> str:
    """pip splits an option's line as a shell would."""
    return json.dumps(path, ensure_ascii=False)
