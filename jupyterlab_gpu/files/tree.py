"""A project's folder on this machine. Nothing is ever reached through a link."""

import contextlib
import hashlib
import os
import time
from typing import Any, Callable, Dict, Iterator, Optional, Set, Union

from . import names, stamps
from .names import Problem

#: Each entry's stamp by its name; or why the folder cannot be read; or None if there is none.
Listing = Union[Dict[str, str], str, None]

CHUNK = 256 * 1024
_DRAFT_SECONDS = 7 * 24 * 3600  # after which nobody is going to resume it


def new_digest(start: bytes = b"") -> Any:
    return hashlib.sha256(start)


def link_digest(target: str) -> str:
    return "link" + short_hex(new_digest(names.encode(target)))


def short_hex(digest: Any) -> str:
    return str(digest.hexdigest()[:32])


def in_words(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason if isinstance(error, Problem) else reason[:1].lower() + reason[1:]


#: What one file can go wrong with. A ValueError is for a name that this system cannot spell.
ERRORS = (Problem, OSError, ValueError)


class Tree:
    def __init__(self, root: bytes, on_work: Callable[[], None] = lambda: None) -> None:
        """`on_work` is called often during long work, and may raise to end it."""
        self.root = root
        self.on_work = on_work
        self._checked_folders: Set[str] = {""}  # those that were seen not to be links

    def locate(self, path: str, make_folders: bool = False) -> bytes:
        """The path on this machine. Raises Problem if anything but folders is above it."""
        folder, _, name = path.rpartition("/")
        names.check(name)
        if path.startswith("/"):
            names.check("")
        if folder not in self._checked_folders:
            self._enter(folder, make_folders)
        return self.root + b"/" + names.encode(path)

    def listing(self, folder: str) -> Listing:
        self.on_work()
        try:
            if folder not in self._checked_folders:
                self._enter(folder, False)
            with os.scandir(os.path.join(self.root, names.encode(folder))) as entries:
                found = ((names.decode(entry.name), entry) for entry in entries)
                pairs = ((name, self._stamp_entry(folder, name, entry)) for name, entry in found)
                return {name: stamp for name, stamp in pairs if stamp}
        except (FileNotFoundError, Problem):
            return None
        except ERRORS as error:
            return in_words(error)

    def digest(self, path: str) -> Optional[str]:
        """Of a file's content, or of a link's target. None if nothing is there."""
        try:
            place = self.locate(path)
            before = stamp_at(place)
        except FileNotFoundError:
            return None
        if before[0] == stamps.LINK:
            return link_digest(read_link(place))
        if not stamps.has_content(before):
            raise Problem("a folder or a special file has that name")
        digest = new_digest()
        for chunk in self.chunks(place, stamps.size_of(before)):
            digest.update(chunk)
        check_unchanged(place, before)
        return short_hex(digest)

    def chunks(self, place: bytes, end: int, start: int = 0) -> Iterator[bytes]:
        with open(place, "rb", buffering=0) as file:
            if start:
                file.seek(start)
            while start < end:
                self.on_work()
                chunk = file.read(min(CHUNK, end - start))
                if not chunk:
                    return
                start += len(chunk)
                yield chunk

    def delete(self, path: str, expected: str) -> None:
        """Deletes it only if it has that digest."""
        found = self.digest(path)
        if found == expected:
            os.unlink(self.locate(path))
        elif found:
            raise Problem("it has just changed")

    def make_folder(self, folder: str) -> None:
        if folder not in self._checked_folders:
            self._enter(folder, True)

    def remove_if_empty(self, folder: str) -> None:
        with contextlib.suppress(*ERRORS):
            os.rmdir(self.locate(folder))
            self._checked_folders.discard(folder)

    def forget_checked_folders(self) -> None:
        """For use after a pause, in which a folder may have been replaced by a link."""
        self._checked_folders = {""}

    def _enter(self, folder: str, make: bool) -> None:
        place = self.locate(folder, make)
        if make:
            with contextlib.suppress(FileExistsError):
                os.mkdir(place)
        if stamp_at(place) != stamps.FOLDER:
            raise Problem("a file or a link stands in place of its folder")
        self._checked_folders.add(folder)

    def _stamp_entry(self, folder: str, name: str, entry: "os.DirEntry[bytes]") -> Optional[str]:
        """None for one that has just gone, or is no part of a project."""
        try:
            status = entry.stat(follow_symlinks=False)
            if name[0] in ".gG" and names.is_reserved(name):
                _remove_if_abandoned(name, entry.path, status)
                return None
            stamp = stamps.stamp_of(status)
            if stamp[0] == stamps.LINK:
                is_inside = names.stays_inside(names.child(folder, name), read_link(entry.path))
                return stamp if is_inside else stamps.OTHER
            return stamp
        except FileNotFoundError:
            return None


def stamp_at(place: bytes) -> str:
    return stamps.stamp_of(os.lstat(place))


def check_unchanged(place: bytes, before: str) -> str:
    """Returns the stamp that holds for what has been read since `before` was taken."""
    if stamps.settled(stamp_at(place)) != stamps.settled(before):
        raise Problem("it is still being written")
    return before


def read_link(place: bytes) -> str:
    return names.decode(os.readlink(place)).replace(os.sep, "/")


def _remove_if_abandoned(name: str, place: bytes, status: os.stat_result) -> None:
    is_draft = name.startswith(names.DRAFT) and name.endswith(".part")
    if is_draft and time.time() - status.st_mtime > _DRAFT_SECONDS:
        with contextlib.suppress(OSError):
            os.unlink(place)
