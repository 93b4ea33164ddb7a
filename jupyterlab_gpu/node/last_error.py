"""Picks the line of a failed batch job's output that best says what went wrong."""

import os
import re
import signal
from typing import List, Optional

from ..record import files
from ..record.folder import Folder

_TAIL_BYTES = 16384
_LONGEST = 200
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# The most telling first: an exception as Python, Julia and Java print one, then any complaint.
_SIGNS = (
    r"^gpunb: (there is no program|'.*' is (a folder|not executable))",
    r"^(\[\w+\]: )?[\w.]*(Error|Exception)\b: ",
    r"(?i)\b(error|fatal|not found|no such file|denied|no space|quota|killed|segmentation fault)\b",
    r"\w",
)
# What a crash prints. An exception kills by no signal, so one in the log is not the cause.
_SIGNS_OF_A_CRASH = (
    r"^what\(\): |Assertion .* failed|double free|invalid (pointer|size)|corrupted (size|double)",
    r"^(Fatal Python error|terminate called)|\b(Segmentation fault|Bus error|Illegal instruction)",
)


def last_error(folder: Folder, status: int) -> Optional[str]:
    """The last error near the end of its output, or else its last line."""
    names = (files.LOG, files.STDOUT, files.STDERR)
    return pick([line for name in names for line in _last_lines(folder.path(name))], status)


def pick(lines: List[str], status: int = 1) -> Optional[str]:
    for sign in _SIGNS_OF_A_CRASH if 128 < status < 128 + signal.NSIG else _SIGNS:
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
