"""Where a copy's parts are, and what is noted about it.

    <project>/.gpunb/jobs/<name>/       stands for the project's parent, so that `../data` works
        <the project's own name>/       the copy itself
        .gpunb/                         the notes

A path here is from that parent, so the project's own name begins each path within the project.
"""

import contextlib
import json
import os
import stat
from typing import Any, Dict, List, NamedTuple, Optional

OWN = ".gpunb"
JOBS = f"{OWN}/jobs"
NEWS = f"{OWN}/news"  # a file for each job of which the user has yet to be told something
#: Compiled code is matched to its source by size and second alone, so each side keeps its own.
UNSHARED = (OWN, "__pycache__")

# Among a copy's notes.
ORIGIN = "origin.json"
ADDED = "added.json"  # the `Pair` of each entry that was added as the job started
LATER = "pushed-later"  # by files/job_copies.py
RETURNED = "returned"  # a folder, in which each job that has ended since lists its results' stamps
SHOWN = "shown"  # a folder, with a link to each result that has been put in the project

Stamp = List[int]
#: An entry's stamp in the copy as it was put there, and its original's if it may replace that.
Pair = List[Optional[Stamp]]


class Origin(NamedTuple):
    """What was known at submission."""

    sessions: str  # the folder that will have its job's record
    folders: List[str]
    entries: Dict[str, Pair]
    #: The stamp of each entry beside those, which was on the cluster alone.
    others: Dict[str, Optional[Stamp]]


class Copy:
    def __init__(self, place: str) -> None:
        self.place = place
        self.name = os.path.basename(place)
        self.project = os.path.realpath(place.rpartition(f"/{JOBS}/")[0])
        self.parent, self.top = os.path.split(self.project)

    def inside(self, path: str) -> str:
        return f"{self.place}/{path}"

    def outside(self, path: str) -> str:
        return os.path.join(self.parent, path)

    def note(self, name: str) -> str:
        return f"{self.place}/{OWN}/{name}"

    def read_origin(self) -> Origin:
        return Origin(*read_json(self.note(ORIGIN)))

    def others(self) -> "List[Copy]":
        """The project's other copies."""
        jobs = os.path.dirname(self.place)
        names = (name for name in os.listdir(jobs) if name != self.name and name[0] != ".")
        return [Copy(f"{jobs}/{name}") for name in names]

    def tell(self, text: str) -> None:
        """Leaves a message for the user's next `pull` or `submit`."""
        with contextlib.suppress(OSError):  # on a full disk, that command finds out for itself
            os.makedirs(f"{self.project}/{NEWS}", exist_ok=True)
            with open(f"{self.project}/{NEWS}/{self.name}", "ab") as file:
                file.write(os.fsencode(text) + b"\0")

    def counterpart(self, folder: str) -> str:
        """The same folder in the copy, for one of the project's. Any other is left as it is."""
        real = os.path.realpath(folder)
        if f"{real}/".startswith(f"{self.project}/"):
            inside = self.inside(os.path.relpath(real, self.parent))
            return inside if os.path.isdir(inside) else folder
        return folder


def stamp(status: os.stat_result) -> Stamp:
    """It changes when a file is written or replaced, and not when it is linked to."""
    if stat.S_ISDIR(status.st_mode):
        return []
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_mode]


def stamp_at(path: str) -> Optional[Stamp]:
    try:
        return stamp(os.lstat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def listing(folder: str) -> "List[os.DirEntry[str]]":
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.name not in UNSHARED]


def loads(data: bytes) -> Any:
    """Names keep their bytes, as the login node and the job may differ in their locales."""
    return json.loads(os.fsdecode(data))


def dumps(value: Any) -> bytes:
    return os.fsencode(json.dumps(value, ensure_ascii=False))


def read_json(path: str) -> Any:
    with open(path, "rb") as file:
        return loads(file.read())


def write_json(path: str, value: Any) -> None:
    with open(f"{path}.part", "wb") as file:
        file.write(dumps(value))
    os.rename(f"{path}.part", path)
