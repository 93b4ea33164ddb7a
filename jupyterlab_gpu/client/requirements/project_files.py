"""Reads the files that a project's requirements name, and none outside the project."""

import hashlib
import os
import posixpath
from pathlib import Path

import webencodings

from ..errors import Failure, bad_input

_LARGEST_TEXT = 4 * 2**20


class ProjectFiles:
    """Each name is a path from the project's root, with '/' between its parts."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def name(self, path: str, origin: str, folder: str = "") -> str:
        """The name of something that must exist. `origin` is the place that gave its path."""
        name = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
        if name.partition("/")[0] == ".." or not self._path(name).is_relative_to(self._root):
            raise bad_input(
                f"{origin} names {path}, which is outside the project.",
                advice="Only the project goes to the cluster. Move that inside it, or give its "
                "full path on the cluster.",
            )
        if not self.has(name):
            start = f"the folder {folder}" if folder else "the folder of gpunb.toml"
            raise bad_input(
                f"{origin} names {path}, which is not there.",
                advice=f"Correct the path, which is from {start}. A full path is the cluster's.",
            )
        return name

    def has(self, name: str) -> bool:
        return os.path.exists(self._path(name))

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(self._path(name))

    def matching(self, folder: str, pattern: str) -> list[str]:
        found = (path for path in (self._root / folder).glob(pattern) if path.is_file())
        return sorted(path.relative_to(self._root).as_posix() for path in found)

    def text(self, name: str) -> str:
        """With its lines ended by '\\n'. A byte that is not UTF-8 can only matter in a comment."""
        try:
            with self._path(name).open("rb") as file:
                data = file.read(_LARGEST_TEXT + 1)
        except OSError as error:
            raise _unreadable(name, error) from error
        text: str = webencodings.decode(data, "utf-8")[0]
        if len(data) > _LARGEST_TEXT or "\0" in text:
            raise bad_input(
                f"{name} is not a text file of up to {_LARGEST_TEXT // 2**20} MB.",
                advice="Check that it is the right file, and save it as UTF-8.",
            )
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def digest(self, name: str) -> str:
        whole = hashlib.sha256()
        try:
            with self._path(name).open("rb") as file:
                while block := file.read(2**20):
                    whole.update(block)
        except OSError as error:
            raise _unreadable(name, error) from error
        return whole.hexdigest()

    def _path(self, name: str) -> Path:
        return Path(os.path.realpath(self._root / name))


def _unreadable(name: str, error: OSError) -> Failure:
    return bad_input(f"{name} cannot be read: {error.strerror}.", advice="Check its permissions.")
