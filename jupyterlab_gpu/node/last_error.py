"""Picks the line of a failed batch job's output that best says what went wrong."""

import os
import re
from typing import List, Optional

from ..record import files
from ..record.folder import Folder

_TAIL_BYTES = 16384
_LONGEST = 200
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The most telling first: an exception as Python, Julia and Java print one, then any complaint.
_SIGNS = (
    r"^(\[\w+\]: )?[\w.]*(Error|Exception)\b: ",
    r"(?i)\b(error|fatal|not found|no such file|denied|no space|quota|killed|segmentation fault)\b",
    r"\S",
)


def last_error(folder: Folder) -> Optional[str]:
    """The last error near the end of its output, or else its last line."""
    names = (files.LOG, files.STDOUT, files.STDERR)
    return pick([line for name in names for line in _last_lines(folder.path(name))])


def pick(lines: List[str]) -> Optional[str]:
    for sign in _SIGNS:
        for line in reversed(lines):
            # A launcher such as torchrun ends with an error of its own, which has no message.
            if re.search(sign, line) and not line.endswith("Error:"):
                return line if len(line) <= _LONGEST else line[: _LONGEST - 3] + "..."
    return None


def _last_lines(path: str) -> List[str]:
    try:
        with open(path, "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            text = file.read(_TAIL_BYTES).decode("utf-8", "replace")
    except OSError:
        return []
    return [line.strip() for line in _ESCAPES.sub("", text).splitlines()][-80:]
