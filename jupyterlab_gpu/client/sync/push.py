"""Sends what has changed in a project to its folder on the cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...files import names, stamps
from ...files.sending import Outcome
from ..errors import Failure
from ..events import View
from ..remote.site_login import SiteLogin
from ..state.synced import Agreed
from .progress import ProgressMeter
from .rules import Action, for_push
from .scan import scan
from .sides import Place, Sides, check_readable, with_sides

#: A first push of more than either of these needs approval.
LARGE_BYTES, LARGE_COUNT = 250 * 10**6, 50_000

#: Gets the size of each file of a large first push, by its path. It raises to refuse.
Approve = Callable[[dict[str, int]], None]


@dataclass
class Pushed:
    folder: str = ""  # on the cluster, as a full path
    #: All of the project's files and links, and all of its folders, whether sent now or before.
    files: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    #: The size of each, by its path.
    sent: dict[str, int] = field(default_factory=dict)
    deleted: list[str] = field(default_factory=list)
    newer_there: list[str] = field(default_factory=list)
    kept_there: list[str] = field(default_factory=list)  # though they were deleted here
    conflicts: list[str] = field(default_factory=list)
    #: Why, for each path that should have been sent and was not.
    problems: dict[str, str] = field(default_factory=dict)
    #: Links that lead outside, and special files, the first time that each is met.
    passed_over: list[str] = field(default_factory=list)

    @property
    def differs_there(self) -> bool:
        return bool(self.newer_there or self.kept_there or self.conflicts or self.problems)


def push(site_login: SiteLogin, place: Place, approve: Approve) -> Pushed:
    done = Pushed()
    with_sides(site_login, place, lambda s: _Push(s, done, site_login.caller.view).run(approve))
    return done


class _Push:
    """One attempt. `done` may hold what an earlier one did before its connection was lost."""

    def __init__(self, sides: Sides, done: Pushed, view: View) -> None:
        self._sides, self._done, self._view = sides, done, view
        self._synced = sides.synced
        sides.remote.list_ahead(list(self._synced.folders) or [""])
        #: For each folder that was scanned here, the fingerprint of its rules for ignoring.
        self._fingerprints: dict[str, str] = {}
        self._here = scan(lambda folders: map(sides.tree.listing, folders), self._not_ignored)
        check_readable(self._here, names.decode(sides.tree.root))
        self._old_folders = [each for each in self._synced.folders if self._is_gone(each, True)]
        listed = {*self._fingerprints, *self._old_folders}
        self._there = scan(
            sides.remote.listings, enters=listed.__contains__, keeps_tool_folder=lambda _: True
        )
        check_readable(self._there, sides.remote.path)

    def run(self, approve: Approve) -> None:
        done, here = self._done, self._here
        done.folder, done.files = self._sides.remote.path, here.with_content()
        done.folders = here.of_kind(stamps.FOLDER)
        copies, deletions = self._decide()
        sizes = {path: stamps.size_of(here.entries[path]) for path in copies}
        is_first = not self._synced.folders
        if is_first and (len(sizes) > LARGE_COUNT or sum(sizes.values()) > LARGE_BYTES):
            approve(sizes)
        self._note_folders()
        self._arrange(deletions)
        self._send(copies, sizes)
        unsendable = here.of_kind(stamps.OTHER)
        done.passed_over = sorted({*unsendable} - {*self._synced.passed_over})
        self._synced.passed_over = unsendable

    def _not_ignored(self, folder: str, entries: dict[str, str]) -> dict[str, str]:
        """The entries to push. Matching is slow, so what was sent under the same rules skips it."""
        ignore, files = self._sides.ignore, self._synced.files
        self._fingerprints[folder] = ignore.fingerprint(folder)
        is_same = self._synced.folders.get(folder) == self._fingerprints[folder]
        kept = {}
        for path, stamp in entries.items():
            agreed, is_folder = files.get(path), stamp == stamps.FOLDER
            was_sent = bool(agreed and agreed.was_sent and not is_folder)
            if (is_same and was_sent) or not ignore.ignores(path, is_folder):
                kept[path] = stamp
            elif agreed and was_sent:
                files[path] = agreed._replace(was_sent=False)  # it is the cluster's own from now on
        return kept

    def _is_gone(self, path: str, was_folder: bool = False) -> bool:
        """Whether it has been deleted here, as against being ignored or out of sight."""
        here, folder = self._here, names.parent(path)
        if not path or folder in here.unreadable or path in here.made_by_tools:
            return False
        if folder not in self._fingerprints:
            return self._is_gone(folder, True)
        if (stamp := here.entries.get(path)) is None:
            return not self._sides.ignore.ignores(path, was_folder)
        return stamp != stamps.OTHER and (stamp == stamps.FOLDER) != was_folder

    def _decide(self) -> tuple[dict[str, str | None], dict[str, str]]:
        """The files to copy and to delete, each with the digest that it must have there."""
        done, synced, here, there = self._done, self._synced, self._here, self._there
        present = set(done.files)
        known = [
            path for path in {*synced.files, *synced.in_doubt} - present if self._is_gone(path)
        ]
        paths = [path for path in (*done.files, *known) if not _is_inside(path, there.unreadable)]
        cut_off = set(synced.in_doubt)
        compared = self._sides.compare(paths, here.entries, there.entries)
        done.problems = {**here.unreadable, **compared.problems}
        done.problems |= {path: f"on the cluster, {why}" for path, why in there.unreadable.items()}
        actions = {path: for_push(file) for path, file in compared.differing.items()}
        for path, file in compared.differing.items():
            if file.here and file.here == file.there:
                if here.entries[path][0] + there.entries[path][0] == stamps.PROGRAM + stamps.FILE:
                    actions[path] = Action.COPY
                elif path in cut_off:
                    done.sent[path] = stamps.size_of(here.entries[path])

        def those(action: Action) -> list[str]:
            return sorted(path for path in actions if actions[path] is action)

        done.conflicts, done.newer_there = those(Action.CONFLICT), those(Action.NEWER_THERE)
        done.kept_there = those(Action.KEPT_THERE)
        copies = {path: compared.differing[path].there for path in those(Action.COPY)}
        return copies, {path: synced.files[path].digest for path in those(Action.DELETE)}

    def _note_folders(self) -> None:
        """Records the project's folders. One that has gone stays on record until it goes there."""
        self._synced.folders = dict.fromkeys(self._old_folders, "") | self._fingerprints

    def _arrange(self, deletions: dict[str, str]) -> None:
        """On the cluster, deletes those files, removes old folders and makes new ones."""
        done, there = self._done, self._there
        old = [each for each in self._old_folders if there.entries.get(each) == stamps.FOLDER]
        new = [each for each in done.folders if there.entries.get(each) != stamps.FOLDER]
        if deletions or old or new or not there.exists:
            problems = self._sides.remote.arrange(deletions, old, new)
            if problem := problems.get(""):
                what = f"The folder {done.folder} cannot be made on the cluster: {problem}."
                raise Failure(what, advice="Set dir in gpunb.toml to a folder that you may write.")
            for path, why in problems.items():
                if not _is_inside(path, problems):
                    done.problems[path] = f"on the cluster, {why}"
            for path in deletions.keys() - problems.keys():
                del self._synced.files[path]
                done.deleted.append(path)
        self._synced.folders = self._fingerprints

    def _send(self, copies: dict[str, str | None], sizes: dict[str, int]) -> None:
        done, synced = self._done, self._synced
        copies = {path: it for path, it in copies.items() if not _is_inside(path, done.problems)}
        if not copies:
            return

        def on_read(path: str, read: Outcome) -> None:
            if read.problem:
                done.problems[path] = read.problem
            else:
                synced.in_doubt[path] = read.digest, read.stamp

        meter = ProgressMeter(self._view, "Sending", len(copies), sum(sizes.values()))
        outcomes = self._sides.remote.put(self._sides.tree, copies, on_read, meter.add)
        for path, written in zip(copies, outcomes, strict=True):
            _, stamp = synced.in_doubt.pop(path, ("", ""))
            if written.problem:
                done.problems.setdefault(path, f"on the cluster, {written.problem}")
            else:
                synced.files[path] = Agreed(written.digest, stamp, written.stamp, was_sent=True)
                done.sent[path] = sizes[path]


def _is_inside(path: str, folders: dict[str, str]) -> bool:
    while folders and (path := names.parent(path)):
        if path in folders:
            return True
    return False
