"""A stamp is a short text that changes whenever a file does, so an unchanged one need not be read.

It is a letter for the kind of entry. For a file or a link, its size and two times follow.
"""

import os
import stat
import time

FILE, PROGRAM, LINK, FOLDER = "f", "x", "l", "d"
#: A device, a socket, or a link that leads out of the project. None is ever sent or replaced.
OTHER = "o"

#: A file system's clock may be this coarse, so a file this new can change and keep its stamp.
TICK_SECONDS = 2
_TOO_NEW = "?"
_JUNCTION = 0xA0000003  # Windows reports this kind of link as a folder


def stamp_of(status: os.stat_result) -> str:
    mode = status.st_mode
    if stat.S_ISREG(mode):
        kind = PROGRAM if mode & stat.S_IXUSR and os.name != "nt" else FILE
    elif stat.S_ISLNK(mode):
        kind = LINK
    else:
        is_junction = getattr(status, "st_reparse_tag", 0) == _JUNCTION
        return FOLDER if stat.S_ISDIR(mode) and not is_junction else OTHER
    doubt = _TOO_NEW if abs(time.time() - status.st_mtime) < TICK_SECONDS else ""
    return f"{kind}{status.st_size}.{status.st_mtime_ns:x}.{status.st_ctime_ns:x}{doubt}"


def has_content(stamp: str) -> bool:
    """Whether it is a file's or a link's."""
    return len(stamp) > 1


def size_of(stamp: str) -> int:
    return int(stamp[1 : stamp.index(".")]) if has_content(stamp) else 0


def proves_same(earlier: str, now: str) -> bool:
    return earlier == now and not now.endswith(_TOO_NEW)


def settled(stamp: str) -> str:
    """The stamp as it will be once the file is no longer new."""
    return stamp.rstrip(_TOO_NEW)
