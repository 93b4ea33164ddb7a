"""Shows a job script's output in the session's folder, so that `logs` finds it wherever it goes."""

import contextlib
import os
import re
from typing import Dict, Optional

from ..record import files
from ..record.folder import Folder

#: The descriptors on which job.sh keeps the output that a user's own job script asked for.
DESCRIPTORS = {files.STDOUT: 3, files.STDERR: 4}
# A copy counts against the home folder's quota, where the script's own file may not.
_MOST_BYTES = 64 * 2**20
_CUT_SHORT = b"\ngpunb: the rest is only in the job's own output file, once the job has ended.\n"


class ScriptOutput:
    """Links to each output file, or keeps a copy of one that no other machine can see yet."""

    def __init__(
        self, folder: Folder, spool_pattern: Optional[str], descriptors: Dict[str, int]
    ) -> None:
        self._copies: Dict[str, str] = {}  # the source of each
        seen = {os.path.realpath(folder.path(name)) for name in (files.LOG, files.LAUNCHER_LOG)}
        for name, descriptor in descriptors.items():
            source = f"/proc/self/fd/{descriptor}"
            with contextlib.suppress(OSError):
                path = os.readlink(source)
                if path in seen or not os.path.isfile(path):
                    continue
                seen.add(path)
                if spool_pattern and re.search(spool_pattern, path):
                    self._copies[folder.path(name)] = source
                else:
                    os.symlink(path, folder.path(name))
        self._sizes = dict.fromkeys(self._copies, 0)

    def catch_up(self) -> None:
        """Adds what is new to each copy. After an error, the next call goes on from there."""
        for copy, source in self._copies.items():
            with contextlib.suppress(OSError):
                if self._sizes[copy] < min(os.path.getsize(source), _MOST_BYTES + 1):
                    self._sizes[copy] = _extend(copy, source)


def _extend(copy: str, source: str) -> int:
    """Returns the copy's new size."""
    with open(source, "rb") as whole, open(copy, "ab", opener=_open_privately) as part:
        room = max(0, _MOST_BYTES - whole.seek(part.tell()))
        part.write(whole.read(room))
        if part.tell() == _MOST_BYTES and whole.read(1):
            part.write(_CUT_SHORT)
        return part.tell()


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
