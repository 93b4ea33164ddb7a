"""Brings back what has changed in a project's folder on the cluster."""

import difflib
import hashlib
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...files import names, stamps
from ...files.receiving import IncomingFile
from ..errors import Failure
from ..events import View
from ..remote.site_login import SiteLogin
from ..state.synced import Agreed
from .ignore import is_clutter
from .progress import ProgressMeter
from .rules import Action, for_pull
from .scan import scan
from .sides import Place, Sides, check_readable, with_sides

_LONGEST_STEM = 180  # bytes, so that a copy's name stays within the usual 255


@dataclass
class Pulled:
    folder: str = ""  # on the cluster, as a full path
    #: The size of each, by its path.
    fetched: dict[str, int] = field(default_factory=dict)
    #: For each file that changed on both sides, the path here of the cluster's version.
    conflicts: dict[str, str] = field(default_factory=dict)
    #: Why, for each path that should have come and did not.
    problems: dict[str, str] = field(default_factory=dict)
    #: For each named path that the cluster lacks, any that it has of a similar name.
    missing: dict[str, str | None] = field(default_factory=dict)
    #: What only the cluster has, and was left there because it is ignored.
    ignored: list[str] = field(default_factory=list)
    #: What only this computer still has.
    gone: list[str] = field(default_factory=list)


def pull(site_login: SiteLogin, place: Place, named: Sequence[str] = ()) -> Pulled:
    """`named` are the only paths to bring, from the project's root. They may be ignored ones."""
    done = Pulled()
    with_sides(site_login, place, lambda s: _Pull(s, named, done, site_login.caller.view).run())
    return done


class _Pull:
    """One attempt. `done` may hold what an earlier one did before its connection was lost."""

    def __init__(self, sides: Sides, named: Sequence[str], done: Pulled, view: View) -> None:
        self._sides, self._named, self._done, self._view = sides, named, done, view
        self._ignored: list[str] = []
        self._unnamed: list[str] = []  # the entries beside those that were asked for
        if not named:
            sides.remote.list_ahead(list(sides.synced.folders) or [""])
        self._there = scan(
            sides.remote.listings, self._wanted, keeps_tool_folder=self._leads_to_named
        )
        done.folder = sides.remote.path
        check_readable(self._there, done.folder)
        if not self._there.exists:
            raise Failure(
                f"There is no folder {done.folder} on the cluster.",
                advice="Check the project's dir. 'gpunb push' makes the folder.",
            )
        self._here = scan(
            lambda folders: map(sides.tree.listing, folders),
            enters=lambda folder: self._there.entries.get(folder) == stamps.FOLDER,
            keeps_tool_folder=lambda _: True,
        )
        check_readable(self._here, names.decode(sides.tree.root))

    def run(self) -> None:
        done, here, there = self._done, self._here, self._there
        compared = self._sides.compare(there.with_content(), here.entries, there.entries)
        done.problems = {**here.unreadable, **compared.problems, **self._out_of_reach()}
        incoming: dict[str, IncomingFile] = {}
        for path, file in sorted(compared.differing.items()):
            action = for_pull(file, is_named=bool(self._named))
            if action is not Action.NOTHING and (obstacle := self._obstacle(path)):
                done.problems.setdefault(obstacle, "it is a folder on only one side")
            elif action is Action.COPY:
                incoming[path] = IncomingFile(self._sides.tree, path, file.here)
            elif action is Action.CONFLICT:
                beside = _name_of_copy(path, there.entries[path])
                incoming[path] = IncomingFile(self._sides.tree, beside, None)
        self._fetch(incoming)
        done.missing = self._missing()
        done.ignored = sorted(
            path for path in self._ignored if path.rstrip("/") not in here.entries
        )
        done.gone = sorted(filter(self._is_gone, self._sides.synced.files))

    def _wanted(self, folder: str, entries: dict[str, str]) -> dict[str, str]:
        if self._named:
            kept = {path: stamp for path, stamp in entries.items() if self._is_asked_for(path)}
            self._unnamed += entries.keys() - kept.keys()
            return kept
        kept = {}
        for path, stamp in entries.items():
            is_folder = stamp == stamps.FOLDER
            if not self._sides.ignore.ignores(path, is_folder):
                kept[path] = stamp
            elif not is_clutter(posixpath.basename(path)):
                self._ignored.append(path + "/" * is_folder)
        return kept

    def _is_asked_for(self, path: str) -> bool:
        is_below = any(path.startswith(f"{each}/") for each in self._named)
        return self._leads_to_named(path) or (is_below and not is_clutter(posixpath.basename(path)))

    def _leads_to_named(self, path: str) -> bool:
        return any(f"{each}/".startswith(f"{path}/") for each in self._named)

    def _out_of_reach(self) -> dict[str, str]:
        there = self._there
        found = {path: f"on the cluster, {why}" for path, why in there.unreadable.items()}
        for path in filter(self._leads_to_named, there.of_kind(stamps.OTHER)):
            found[path] = "on the cluster, it is a special file or a link out of the project"
        return found

    def _missing(self) -> dict[str, str | None]:
        hidden = tuple(f"{path}/" for path in self._out_of_reach())
        return {
            path: None if "*" in path else _nearest(path, [*self._unnamed, *self._there.entries])
            for path in self._named
            if path not in self._there.entries and not path.startswith(hidden)
        }

    def _obstacle(self, path: str) -> str | None:
        """The path, or one above it, that is a folder on one side and something else here."""
        entries = self._here.entries
        if entries.get(path) == stamps.FOLDER:
            return path
        while path := names.parent(path):
            if entries.get(path, stamps.FOLDER) != stamps.FOLDER:
                return path
        return None

    def _is_gone(self, path: str) -> bool:
        there = self._there
        if self._named or path in there.entries or names.parent(path) in there.unreadable:
            return False
        return path in self._here.entries and not self._sides.ignore.ignores(path)

    def _fetch(self, incoming: dict[str, IncomingFile]) -> None:
        done = self._done
        if not incoming:
            return
        sizes = {path: stamps.size_of(self._there.entries[path]) for path in incoming}
        meter = ProgressMeter(self._view, "Fetching", len(incoming), sum(sizes.values()))
        outcomes = self._sides.remote.get(incoming, meter.add)
        for (path, file), (read, written) in zip(incoming.items(), outcomes, strict=True):
            if written.problem:
                where = "on the cluster, " if read.problem else ""
                done.problems[path] = where + written.problem
                continue
            # After a conflict, the cluster's version is safe here, so a push may replace it.
            here = written.stamp if file.path == path else ""
            self._sides.synced.files[path] = Agreed(read.digest, here, read.stamp, was_sent=False)
            if file.path == path:
                done.fetched[path] = stamps.size_of(read.stamp)
            else:
                done.conflicts[path] = file.path


def _nearest(path: str, others: list[str]) -> str | None:
    return next(iter(difflib.get_close_matches(path, others, n=1, cutoff=0.7)), None)


def _name_of_copy(path: str, stamp: str) -> str:
    """The path for the cluster's side of a conflict.

    It is the same each time for one version, so that a large one can be resumed.
    """
    folder, _, name = path.rpartition("/")
    stem, extension = posixpath.splitext(name)
    stem = names.encode(stem)[:_LONGEST_STEM].decode(errors="ignore")
    version = hashlib.sha256(stamps.settled(stamp).encode()).hexdigest()[:6]
    return names.child(folder, f"{stem}.cluster-{version}{extension[:16]}")
