"""Receives one file. It is written beside its place, and takes that place only once it is whole."""

import contextlib
import os
import time
from functools import partial
from typing import Any, Callable, Iterator, Optional, Tuple

from . import names, stamps
from .frames import Frames
from .names import Problem
from .sending import Heading, Outcome
from .tree import ERRORS, Tree, in_words, link_digest, new_digest, short_hex, stamp_at

_WORTH_RESUMING = 1024 * 1024  # bytes
_BUFFER = 8192  # to name one saves two system calls for each file


class IncomingFile:
    """A file that is to be written at `path`, if what is there then has the `expected` digest."""

    def __init__(self, tree: Tree, path: str, expected: Optional[str]) -> None:
        self.path = path
        self._tree = tree
        self._expected = expected
        # A connection that was cut may still have an earlier draft open, so each has its own.
        self._draft_name = os.urandom(8).hex()
        self._is_resumable = False
        self._kept: Optional[Tuple[int, Any]] = None

    def resume(self) -> Optional[Tuple[int, str]]:
        """Makes it one that is kept if it is cut off. Returns what there is, for `send_file`.

        The caller must see to it that no other process is receiving the same file.
        """
        self._draft_name = short_hex(new_digest(names.encode(self.path)))[:16]
        self._is_resumable = True
        with contextlib.suppress(*ERRORS):
            draft = self._draft_beside(self._tree.locate(self.path))
            stamp, digest = stamp_at(draft), new_digest()
            if stamp[0] in (stamps.FILE, stamps.PROGRAM):
                for chunk in self._tree.chunks(draft, stamps.size_of(stamp)):
                    digest.update(chunk)
                self._kept = stamps.size_of(stamp), digest
                return self._kept[0], short_hex(digest)
        return None

    def receive(
        self, frames: Frames, on_bytes: Callable[[int], None] = lambda _: None
    ) -> Tuple[Outcome, Outcome]:
        """Returns how the reading went at the other end, and how the writing went here."""
        heading = Heading.read(frames)
        chunks = _content(frames, heading.start, on_bytes)
        draft, sent, keeps_draft = None, None, False
        try:
            place = self._tree.locate(self.path, make_folders=True)
            draft = self._draft_beside(place)
            digest = self._write(draft, heading, chunks)
            sent = _finish(frames, chunks)
            if sent.digest != digest:
                raise Problem(sent.problem or "it was damaged on the way")
            self._put_in_place(draft, place, heading, digest)
            draft = None
            return sent, Outcome(digest, stamp_at(place))
        except ERRORS as error:
            return sent or _finish(frames, chunks), Outcome(problem=in_words(error))
        except BaseException:
            keeps_draft = self._is_resumable
            raise
        finally:
            if draft:
                _discard(draft, unless_large=keeps_draft)

    def _draft_beside(self, place: bytes) -> bytes:
        return place.rpartition(b"/")[0] + f"/{names.DRAFT}{self._draft_name}.part".encode()

    def _write(self, draft: bytes, heading: Heading, chunks: Iterator[bytes]) -> str:
        kept = self._kept if heading.start else None
        if self._is_resumable and not kept:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
        if heading.link:
            if not names.stays_inside(self.path, heading.link):
                raise Problem("it is a link that leads out of the project")
            os.symlink(names.encode(heading.link), draft)
            return link_digest(heading.link)
        mode, digest = heading.mode & 0o777 | 0o600, kept[1] if kept else new_digest()
        with open(
            draft, "ab" if kept else "xb", _BUFFER, opener=partial(os.open, mode=mode)
        ) as file:
            for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        return short_hex(digest)

    def _put_in_place(self, draft: bytes, place: bytes, heading: Heading, digest: str) -> None:
        old = _status(place)
        if not heading.link:
            _set_mode_and_time(draft, heading.mode, old)
        if old and self._tree.digest(self.path) not in (self._expected, digest):
            raise Problem("another file or a link has taken its name")
        os.replace(draft, place)


def _content(frames: Frames, start: int, on_bytes: Callable[[int], None]) -> Iterator[bytes]:
    on_bytes(start)
    for chunk in iter(frames.read, b""):
        on_bytes(len(chunk))
        yield chunk


def _finish(frames: Frames, chunks: Iterator[bytes]) -> Outcome:
    """Passes over any content that is left, since the next file follows it."""
    for _ in chunks:
        pass
    return Outcome(*frames.read_fields())


def _discard(draft: bytes, unless_large: bool) -> None:
    with contextlib.suppress(*ERRORS):
        if not (unless_large and os.lstat(draft).st_size >= _WORTH_RESUMING):
            os.unlink(draft)


def _status(place: bytes) -> Optional[os.stat_result]:
    try:
        return os.lstat(place)
    except FileNotFoundError:
        return None


def _set_mode_and_time(draft: bytes, mode: int, old: Optional[os.stat_result]) -> None:
    """A file's time is that of its arrival, so that make and autoreload see it as changed."""
    now = time.time()
    if old is None:
        now -= stamps.TICK_SECONDS + 1  # its stamp can then be trusted at once
    elif stamps.stamp_of(old)[0] != stamps.LINK:
        # Windows knows of no programs, so a file that is one here stays one.
        runs = (old.st_mode & 0o444) >> 2 if mode & 0o100 else 0
        os.chmod(draft, old.st_mode & 0o777 | runs)
        # Python would keep its compiled copy of a file with the same size and the same second.
        if -1 < old.st_mtime - now < 60:
            now = old.st_mtime + 1
    os.utime(draft, (now, now))
