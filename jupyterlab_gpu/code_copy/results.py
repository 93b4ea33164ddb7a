"""Returns what a job has written in its copy to the project's folder, and overwrites nobody's work.

A result is put there as a hard link, so it takes no room, and a log grows in both places at once.
Each step can be cut short and done again.
"""

import contextlib
import filecmp
import os
import shutil
from typing import Dict, Iterator, List, Optional, Tuple

from . import layout
from .layout import Copy, Pair, Stamp, listing, stamp_at

# A job that unpacks a data set must not have a file server link every file while it trains.
_SHOWN_AT_ONCE = 500


class Results:
    def __init__(self, copy: Copy, session_id: str) -> None:
        self._copy = copy
        self._session_id = session_id
        self._origin = copy.read_origin()
        self._renamed_folders: Dict[str, str] = {}
        self._entries: Dict[str, Pair] = dict(self._origin.entries)
        self._added: Dict[str, Pair] = {}
        with contextlib.suppress(FileNotFoundError):
            self._added = layout.read_json(copy.note(layout.ADDED))
        self._entries.update(self._added)
        self._returned: Dict[str, Optional[Stamp]] = {}

    def show(self) -> None:
        """While the job runs: returns the files whose names are free, or that it may replace."""
        self._withdraw_deleted()
        left = _SHOWN_AT_ONCE
        for path, place, entry in self._written():
            with contextlib.suppress(OSError):  # it has just gone; or else `finish` will say
                if path == place and entry.is_file(follow_symlinks=False):
                    left -= not _is_same_file(entry.path, self._shown(path)) and self._put(
                        path, place
                    )
            if not left:
                return

    def finish(self) -> List[str]:
        """Once the job has ended: returns everything. Gives the reason for each that failed."""
        self._withdraw_deleted()
        problems = []
        for path, place, entry in self._written(strict=True):
            try:
                if entry.is_dir(follow_symlinks=False):
                    os.makedirs(self._copy.outside(place), exist_ok=True)
                elif entry.is_symlink() or entry.is_file():
                    self._put_or_keep_both(path, place)
            except OSError as error:
                problems.append(f"{self._from_project_root(path)}: {error.strerror or error}")
        for path, place in self._renamed_folders.items():
            if os.path.isdir(self._copy.outside(place)):
                self._tell(f"The folder that it made as {self._from_project_root(path)}", place)
        self._tell_queued_jobs()
        return problems

    def _tell_queued_jobs(self) -> None:
        """Notes the results for jobs that have yet to start, to tell them from a later push."""
        for other in self._copy.others() if self._returned else ():
            with contextlib.suppress(OSError):  # it has just gone, or is another user's
                if not os.path.exists(other.note(layout.ADDED)):
                    note = f"{other.note(layout.RETURNED)}/{self._copy.name}"
                    layout.write_json(note, self._returned)

    def _written(self, strict: bool = False) -> "Iterator[Tuple[str, str, os.DirEntry[str]]]":
        """Each entry that is not as the job found it, and the path at which it belongs."""
        folders, made = [("", "")], set(self._origin.folders)
        for folder, folder_place in folders:
            try:
                entries = listing(self._copy.inside(folder))
            except OSError:
                if strict:
                    raise
                continue
            for entry in entries:
                path, place = (os.path.join(each, entry.name) for each in (folder, folder_place))
                if entry.is_dir(follow_symlinks=False):
                    if path == place and self._is_taken(path):
                        place = self._renamed_folders[path] = self._labelled(path, self._session_id)
                    folders.append((path, place))
                    if path not in made:
                        yield path, place, entry
                elif stamp_at(entry.path) != self._pair(path)[0]:
                    yield path, place, entry

    def _is_taken(self, folder: str) -> bool:
        """Whether the job has made a folder in place of something that is still there outside."""
        real = self._copy.outside(folder)
        return os.path.lexists(real) and (folder in self._entries or not os.path.isdir(real))

    def _put_or_keep_both(self, path: str, place: str) -> None:
        inside = self._copy.inside(path)
        self._repoint(inside)
        if self._put(path, place, may_move=True):
            self._returned[place] = stamp_at(self._copy.outside(place))
        else:
            other = self._keep_as(inside, place, self._session_id)
            self._tell(
                f"{self._from_project_root(place)} had changed meanwhile, so the job's", other
            )

    def _put(self, path: str, place: str, may_move: bool = False) -> bool:
        """Puts a result at its place. False if someone else has written or deleted a file there."""
        inside, real, shown = self._copy.inside(path), self._copy.outside(place), self._shown(path)
        found = stamp_at(real)
        if found is None and path in self._origin.entries and not os.path.lexists(shown):
            return False  # or code that a push has deleted would come back
        if _is_same_file(inside, real):
            return True
        # From here on it is this link that says whether a file outside is the job's own.
        draft = self._copy.note("link")
        _remove(draft)
        try:
            os.link(inside, draft, follow_symlinks=False)
        except OSError:
            if not may_move:
                raise
            draft = inside
        if found is not None and not self._make_way(path, real, found):
            return may_move and _has_same_content(inside, real)
        os.makedirs(os.path.dirname(real), exist_ok=True)
        if not _link_or_move(draft, real):
            return False
        if not may_move:
            os.renames(draft, shown)
        return True

    def _make_way(self, path: str, real: str, found: Stamp) -> bool:
        """Makes way, if the file there is the job's own or the one that it started with."""
        is_its_own = _is_same_file(real, self._shown(path))
        if not (is_its_own or found == self._pair(path)[1]):
            return False
        is_news = not is_its_own and (path in self._added or path not in self._origin.entries)
        if is_news and found != self._origin.others.get(path):
            self._keep_earlier(path, real)
        # Of two jobs that try this at once, only one gets the file that both started with.
        aside = self._copy.note("replaced")
        _remove(aside)
        with contextlib.suppress(FileNotFoundError):
            shutil.move(real, aside)
            if (stamp_at(aside) or [])[1:] != found[1:]:
                if not _link_or_move(aside, real):
                    self._keep_as(aside, path, f"before-{self._session_id}")
                return False
            os.unlink(aside)
        return True

    def _keep_earlier(self, path: str, real: str) -> None:
        """For a file that was written while the job was queued, which by hand it would replace.

        The job's takes the name, so that the next in a chain goes on from it.
        """
        if not _begins_with(self._copy.inside(path), real):
            other = self._keep_as(real, path, f"before-{self._session_id}")
            self._tell(
                f"It replaced {self._from_project_root(path)}, which was new. The earlier one",
                other,
            )

    def _keep_as(self, source: str, place: str, label: str) -> str:
        other, number = self._labelled(place, label), 1
        os.makedirs(os.path.dirname(self._copy.outside(other)), exist_ok=True)
        while not _link_or_move(source, self._copy.outside(other)):
            if _has_same_content(source, self._copy.outside(other)):
                break
            number += 1
            other = self._labelled(place, f"{label}-{number}")
        return other

    def _withdraw_deleted(self) -> None:
        """Removes what was shown and the job has since deleted, such as old checkpoints."""
        root = self._shown("")
        for folder, _, names in os.walk(root, topdown=False):
            within = folder[len(root) :]
            for path in (os.path.join(within, name) for name in names):
                with contextlib.suppress(OSError):
                    if path not in self._entries and not stamp_at(self._copy.inside(path)):
                        if _is_same_file(self._shown(path), self._copy.outside(path)):
                            os.unlink(self._copy.outside(path))
                        os.unlink(self._shown(path))
            with contextlib.suppress(OSError):
                if stamp_at(self._copy.inside(within)) != []:
                    os.rmdir(folder)
                    os.rmdir(self._copy.outside(within))

    def _repoint(self, link: str) -> None:
        """Makes a link by full path, such as `latest`, lead to the project and not the copy."""
        target = os.readlink(link) if os.path.islink(link) else ""
        for place in (self._copy.place, os.path.realpath(self._copy.place)) if target else ():
            if target.startswith(f"{place}/"):
                os.unlink(link)
                os.symlink(self._copy.outside(target[len(place) + 1 :]), link)
                return

    def _pair(self, path: str) -> Pair:
        return self._entries.get(path) or [None, None]

    def _shown(self, path: str) -> str:
        return f"{self._copy.note(layout.SHOWN)}/{path}"

    def _labelled(self, path: str, label: str) -> str:
        folder, name = os.path.split(path)
        stem, extension = os.path.splitext(name)
        room = max(1, 250 - len(os.fsencode(label + extension)))
        return os.path.join(folder, f"{os.fsdecode(os.fsencode(stem)[:room])}.{label}{extension}")

    def _from_project_root(self, path: str) -> str:
        return os.path.relpath(path, self._copy.top)

    def _tell(self, what: str, place: str) -> None:
        self._copy.tell(f"{self._session_id}: {what} is kept as {self._from_project_root(place)}")


def _link_or_move(source: str, place: str) -> bool:
    """Gives a file that name too, or else moves it there. False if the name is taken."""
    try:
        os.link(source, place, follow_symlinks=False)
    except FileExistsError:
        return False
    except OSError:  # the file system has no such links, or the place is on another
        if os.path.lexists(place):
            return False
        draft = os.path.join(os.path.dirname(place), f".gpunb-{os.urandom(8).hex()}.part")
        if os.lstat(source).st_dev == os.stat(os.path.dirname(place)).st_dev:
            draft = source
        else:
            shutil.copy2(source, draft, follow_symlinks=False)
        os.rename(draft, place)
    return True


def _remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.samestat(os.lstat(one), os.lstat(other))
    except (FileNotFoundError, NotADirectoryError):
        return False


def _has_same_content(one: str, other: str) -> bool:
    links = [os.readlink(path) for path in (one, other) if os.path.islink(path)]
    if links:
        return links[:1] == links[1:]
    filecmp.clear_cache()
    return filecmp.cmp(one, other, shallow=False)


def _begins_with(whole: str, start: str) -> bool:
    if os.path.islink(whole) or os.path.islink(start):
        return os.path.islink(start)  # a link holds nothing that could be lost
    with open(whole, "rb") as longer, open(start, "rb") as shorter:
        chunks = iter(lambda: shorter.read(2**20), b"")
        return all(longer.read(len(chunk)) == chunk for chunk in chunks)
