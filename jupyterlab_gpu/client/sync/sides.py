"""The two folders of one push or pull, and how they are compared with little reading."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...files import stamps
from ...files.sending import Outcome
from ...files.tree import ERRORS, Tree, in_words
from ..errors import Failure, bad_input
from ..remote.project_folder import ProjectFolder, open_project_folder
from ..remote.site_login import SiteLogin
from ..sites.project import Project
from ..sites.request import Request
from ..ssh.connection import Connection
from ..state.synced import Agreed, Synced, synced
from .ignore import Ignore
from .rules import Versions
from .scan import Scan

T = TypeVar("T")

_NEW_HERE = Versions("only here", None, None, was_sent=False)


@dataclass(frozen=True)
class Place:
    """A project, and where it lives on a site."""

    project: Project
    dir: str
    python: str | None = None

    @classmethod
    def of(cls, request: Request) -> "Place | None":
        """None outside a project, and for one that is used where it lies."""
        project, folder = request.project, request.dir
        return cls(project, folder, request.python) if project and folder else None


@dataclass(frozen=True)
class Comparison:
    differing: dict[str, Versions]
    #: Why, for each file that could not be read.
    problems: dict[str, str]


@dataclass(frozen=True)
class Sides:
    tree: Tree
    remote: ProjectFolder
    synced: Synced
    ignore: Ignore

    def compare(
        self, paths: Iterable[str], here: Mapping[str, str], there: Mapping[str, str]
    ) -> Comparison:
        """Compares the paths, whose stamps are `here` and `there`, and records the equal ones."""
        found, changed = Comparison({}, {}), []
        for path in paths:
            if path in self.synced.files or path in self.synced.in_doubt or path in there:
                if not self._is_as_agreed(path, here, there):
                    changed.append(path)
            else:
                found.differing[path] = _NEW_HERE
        ours = {
            path: self._known_from_stamps(path, here.get(path), there.get(path), True)
            for path in changed
        }
        theirs = {p: self._known_from_stamps(p, there.get(p), here.get(p), False) for p in changed}
        unread = [path for path in changed if theirs[path] is None]
        theirs.update(zip(unread, self.remote.digests(unread), strict=True))
        for path in changed:
            mine, other = ours[path] or self._read(path), theirs[path]
            assert other
            if mine.problem or other.problem:
                found.problems[path] = mine.problem or f"on the cluster, {other.problem}"
            else:
                versions = self._update_record(path, mine.digest, other.digest, here, there)
                found.differing[path] = versions
        return found

    def _is_as_agreed(self, path: str, here: Mapping[str, str], there: Mapping[str, str]) -> bool:
        agreed = self.synced.files.get(path)
        return bool(
            agreed
            and stamps.proves_same(agreed.here, here.get(path, "-"))
            and stamps.proves_same(agreed.there, there.get(path, "-"))
        )

    def _known_from_stamps(
        self, path: str, stamp: str | None, other: str | None, is_here: bool
    ) -> Outcome | None:
        """What stands for one side's content, if the stamps settle that without reading it."""
        if stamp is None or not stamps.has_content(stamp):
            return Outcome()
        agreed, in_doubt = self.synced.files.get(path), self.synced.in_doubt.get(path)
        if agreed and stamps.proves_same(agreed.here if is_here else agreed.there, stamp):
            return Outcome(agreed.digest)
        size = stamps.size_of(stamp)
        for rival in (other, agreed and agreed.there, in_doubt and in_doubt[1]):
            if rival and stamps.size_of(rival) == size:
                return None
        return Outcome("only here" if is_here else "only there")

    def _read(self, path: str) -> Outcome:
        try:
            return Outcome(self.tree.digest(path) or "")
        except ERRORS as error:
            return Outcome(problem=in_words(error))

    def _update_record(
        self, path: str, ours: str, theirs: str, here: Mapping[str, str], there: Mapping[str, str]
    ) -> Versions:
        """Brings the record of a path up to date with both sides' digests, and returns them."""
        files = self.synced.files
        if (in_doubt := self.synced.in_doubt.pop(path, None)) and in_doubt[0] == theirs:
            files[path] = Agreed(theirs, in_doubt[1], there[path], was_sent=True)
        old = files.get(path)
        if ours == theirs == "":
            files.pop(path, None)
        elif ours == theirs:
            was_sent = bool(old and old.was_sent and old.digest == ours)
            files[path] = Agreed(ours, here[path], there[path], was_sent)
        elif old and old.digest == theirs:
            files[path] = old._replace(there=there[path])
        elif old and old.digest == ours:
            files[path] = old._replace(here=here[path])
        was_sent = bool(old and old.was_sent)
        return Versions(ours or None, theirs or None, old.digest if old else None, was_sent)


def with_sides(site_login: SiteLogin, place: Place, work: Callable[[Sides], T]) -> T:
    """Does the work, and does it again if the connection is lost. It can be cancelled."""
    login, cancellation = site_login.login, site_login.caller.cancellation
    root = place.project.root.resolve()
    if login.host is None:
        _refuse_nesting(root, place.dir)
    key = [str(root), login.host, login.user, place.dir]

    def attempt(connection: Connection) -> T:
        with (
            synced(key, cancellation) as record,
            open_project_folder(connection, place.dir, place.python, cancellation) as remote,
        ):
            tree = Tree(os.fsencode(root), cancellation.check)
            return work(Sides(tree, remote, record, Ignore(place.project)))

    with cancellation.allowed():
        return site_login.use_connection(attempt)


def check_readable(found: Scan, folder: object) -> None:
    if problem := found.unreadable.get(""):
        advice = "Check that folder, and the project's dir."
        raise Failure(f"{folder} cannot be read: {problem}.", advice=advice)


def _refuse_nesting(root: Path, folder: str) -> None:
    other = Path(os.path.expandvars(os.path.expanduser(folder))).resolve()
    if root in other.parents or other in root.parents:
        raise bad_input(
            f"The project in {root} cannot be copied to {other}, as one is inside the other.",
            advice="Set dir to a folder elsewhere, or leave it out to work where the project is.",
        )
