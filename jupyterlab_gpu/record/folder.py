"""Reads and writes a session's folder directly, from inside the job."""

import contextlib
import errno
import os
import shutil
from typing import Dict, List, Optional

from . import files
from .contents import Description, Ended, Problem, Ready, Started, to_json
from .typed_json import read_json
from .usage import Usage, usage_to_json

# How the session ends is written in these. A disk that has filled meanwhile must not prevent that.
_LAST_WORDS = (files.ENDED, files.PROBLEM)
_SET_ASIDE_BYTES = 4096
_USAGE_BYTES = 16384  # enough for eight GPUs


class Folder:
    def __init__(self, root: str) -> None:
        self.root = root
        self.description = read_json(Description, self._read(files.DESCRIPTION)) or Description()

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def has(self, name: str) -> bool:
        """Whether a file is there. It lists the folder, which gets past NFS's cached "no"."""
        return name in self.names()

    def names(self) -> List[str]:
        try:
            return os.listdir(self.root)
        except OSError:
            return []

    def beside(self, record_id: str) -> "Folder":
        """The folder of another job."""
        return Folder(os.path.join(os.path.dirname(self.root), record_id))

    def is_gone(self) -> bool:
        """Whether it has been deleted. A file server's outage gives other errors, or hangs."""
        try:
            os.stat(self.path(files.DESCRIPTION))
        except OSError as error:
            return error.errno == errno.ENOENT
        return False

    def read_token(self) -> str:
        with open(self.path(files.TOKEN), encoding="ascii", errors="replace") as file:
            return file.read()

    def secret_paths(self) -> List[str]:
        return [self.path(name) for name in files.SECRETS]

    def remove_secrets(self) -> None:
        for path in self.secret_paths():
            with contextlib.suppress(OSError):
                os.unlink(path)

    def read_ready(self) -> Optional[Ready]:
        return read_json(Ready, self._read(files.READY))

    def read_ended(self) -> Optional[Ended]:
        return read_json(Ended, self._read(files.ENDED)) if self.has(files.ENDED) else None

    def read_stop(self) -> Optional[str]:
        return self._read(files.STOP) if self.has(files.STOP) else None

    def read_unattended(self) -> Optional[int]:
        seconds = self._read(files.UNATTENDED).strip() if self.has(files.UNATTENDED) else ""
        return int(seconds[:9]) if seconds.isdecimal() else None

    def count_heartbeats(self) -> int:
        """The number of beats so far. It reads the file, which gets past NFS's cached size."""
        return len(self._read(files.HEARTBEAT)) if self.has(files.HEARTBEAT) else 0

    def output_sizes(self) -> Dict[str, int]:
        """The size of each file that the job has printed to."""
        paths = {name: self.path(name) for name in files.OUTPUT}
        return {name: os.path.getsize(path) for name, path in paths.items() if os.path.isfile(path)}

    def set_space_aside(self) -> None:
        """Takes the room for the last files now, as drafts that are later written over."""
        for name in _LAST_WORDS:
            self._set_aside(name, _SET_ASIDE_BYTES)

    def set_space_aside_for_usage(self) -> None:
        self._set_aside(files.USAGE, _USAGE_BYTES)

    def give_space_back(self) -> None:
        for name in (*_LAST_WORDS, files.USAGE):
            with contextlib.suppress(OSError):
                os.unlink(self._draft(name))

    def write_started(self, started: Started) -> None:
        self._write(files.STARTED, to_json(started))

    def write_ready(self, ready: Ready) -> None:
        self._write(files.READY, to_json(ready))

    def write_ended(self, ended: Ended) -> None:
        self._write(files.ENDED, to_json(ended))

    def write_usage_so_far(self, number: int, usage: Usage) -> None:
        """Writes a sample. The one before stays, for a reader whose listing is a little old."""
        with contextlib.suppress(FileExistsError):
            os.mkdir(self.path(files.SAMPLES))
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self.path(f"{files.SAMPLES}/{number - 2}"))
        self._write(f"{files.SAMPLES}/{number}", usage_to_json(usage))

    def write_usage(self, usage: Usage) -> None:
        self._write(files.USAGE, usage_to_json(usage))
        shutil.rmtree(self.path(files.SAMPLES), ignore_errors=True)

    def write_problem(self, problem: Problem) -> None:
        """Writes it unless a script has reported one already, since the first is the cause."""
        if not self.has(files.PROBLEM):
            self._write(files.PROBLEM, problem.text())

    def request_stop(self) -> None:
        """Tells the supervisor to end the job."""
        self.add_to(files.STOP)

    def withdraw(self) -> None:
        """Tells the job to end, and to leave its session to another."""
        if not self.has(files.STOP):
            self._write(files.STOP, files.WITHDRAWN)

    def add_to(self, name: str, data: bytes = b"") -> None:
        with open(self.path(name), "ab") as file:
            file.write(data)

    def _read(self, name: str) -> str:
        with contextlib.suppress(OSError), open(self.path(name), "rb") as file:
            return file.read().decode(errors="replace")
        return ""

    def _draft(self, name: str) -> str:
        folder, file = os.path.split(self.path(name))
        return os.path.join(folder, "." + file)

    def _set_aside(self, name: str, size: int) -> None:
        with open(self._draft(name), "wb") as file:
            file.write(os.urandom(size))  # which no file system can compress

    def _write(self, name: str, text: str) -> None:
        """Makes the file appear whole."""
        draft = self._draft(name)
        # Not truncated first, or a program that is filling the disk could take its room.
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(text.encode("utf-8", "surrogateescape"))
            file.truncate()
        os.rename(draft, self.path(name))
