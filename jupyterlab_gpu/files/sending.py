"""Sends one file: a heading, its content, an empty frame, and then how the reading went.

The file's name does not travel with it. So the end that receives alone says what is written where.
"""

import os
from typing import Any, Callable, Iterator, NamedTuple, Optional, Sequence, Tuple

from . import stamps
from .frames import Frames
from .names import Problem
from .tree import (
    ERRORS,
    Tree,
    check_unchanged,
    in_words,
    link_digest,
    new_digest,
    read_link,
    short_hex,
)


class Heading(NamedTuple):
    mode: int = 0
    start: int = 0  # the bytes that the other end has already, which are left out
    link: str = ""  # its target, if it is one

    def write(self, frames: Frames) -> None:
        frames.write_fields(str(self.mode), str(self.start), self.link)

    @classmethod
    def read(cls, frames: Frames) -> "Heading":
        mode, start, link = frames.read_fields()
        return cls(int(mode), int(start), link)


class Outcome(NamedTuple):
    """Of reading a file, or of writing it. It has a problem, or else the other two."""

    digest: str = ""
    stamp: str = ""
    problem: str = ""


def send_file(
    frames: Frames,
    tree: Tree,
    path: str,
    kept: Optional[Sequence[Any]] = None,
    on_bytes: Callable[[int], None] = lambda _: None,
) -> Outcome:
    """Sends it. `kept` is the size and digest of a part that arrived in an earlier try."""
    heading = None
    try:
        place = tree.locate(path)
        status = os.lstat(place)
        stamp = stamps.stamp_of(status)
        if not stamps.has_content(stamp):
            raise Problem("it is no longer a file")
        link = read_link(place) if stamp[0] == stamps.LINK else ""
        start, digest = _start(tree, place, None if link else kept)
        heading = Heading(status.st_mode & 0o777, start, link)
        heading.write(frames)
        chunks: Iterator[bytes] = iter(()) if link else tree.chunks(place, status.st_size, start)
        for chunk in chunks:
            digest.update(chunk)
            frames.write(chunk)
            on_bytes(len(chunk))
        whole = link_digest(link) if link else short_hex(digest)
        outcome = Outcome(whole, check_unchanged(place, stamp))
    except ERRORS as error:
        outcome = Outcome(problem=in_words(error))
    if heading is None:
        Heading().write(frames)
    frames.write(b"")
    frames.write_fields(*outcome)
    return outcome


def _start(tree: Tree, place: bytes, kept: Optional[Sequence[Any]]) -> Tuple[int, Any]:
    """Where to begin, and the digest of what comes before that."""
    if kept:
        size, expected = kept
        digest = new_digest()
        for chunk in tree.chunks(place, size):
            digest.update(chunk)
        if short_hex(digest) == expected:
            return size, digest
    return 0, new_digest()
