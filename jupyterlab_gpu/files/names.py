"""Which names and links may be written. A path is from the project's root, with '/' in it."""

import os
import re

#: How the name of a file that is still arriving begins.
DRAFT = ".gpunb-"

# In any spelling that a file system may take for them. A hook in .git would run on the laptop.
_RESERVED = re.compile(r"(?is)(\.git|git~\d|\.gpunb|gpunb~\d)[. ]*|\.gpunb-.*")
_NO_NAME = re.compile(r"(?s)\.{0,2}|.*[/\0].*")
_NO_NAME_ON_WINDOWS = re.compile(
    r'(?is).*[\\:*?"<>|\0-\x1f].*|.*[. ]|(con|prn|aux|nul|conin\$|conout\$|(com|lpt)\d) *(\..*)?'
)


class Problem(Exception):
    """Why one file cannot be read or written. The others go on."""


def is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(name))


def check(name: str) -> None:
    if _NO_NAME.fullmatch(name) or is_reserved(name):
        raise Problem("its name cannot be part of a project")
    if os.name == "nt" and _NO_NAME_ON_WINDOWS.fullmatch(name):
        raise Problem("Windows does not allow its name")


def stays_inside(link: str, target: str) -> bool:
    """Whether a link leads to somewhere in the project, whatever other links it passes through."""
    if target.startswith("/") or re.search(r"\\|^.:", target):
        return False
    parts = [part for part in target.split("/") if part not in ("", ".")]
    down = parts[parts.count("..") :]
    if ".." in down or any(map(is_reserved, down)):
        return False
    return parts.count("..") <= link.count("/")


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def encode(text: str) -> bytes:
    """A name's bytes do not depend on the locale, and need not be UTF-8."""
    return text.encode("utf-8", "surrogateescape")


def decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogateescape")
