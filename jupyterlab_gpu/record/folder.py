"""Reads and writes a session's folder directly, from inside the job."""

import contextlib
import errno
import os
from typing import List, Optional

from . import files
from .contents import Description, Ended, Problem, Ready, Started, read_json, to_json


class Folder:
    def __init__(self, root: str) -> None:
        self.root = root
        self.description = read_json(Description, self._read(files.DESCRIPTION)) or Description()

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def has(self, name: str) -> bool:
        """Whether a file is there. It lists the folder, which gets past NFS's cached "no"."""
        try:
            return name in os.listdir(self.root)
        except OSError:
            return False

    def is_gone(self) -> bool:
        """Whether it has been deleted. A file server's outage gives other errors, or hangs."""
        try:
            os.stat(self.path(files.DESCRIPTION))
        except OSError as error:
            return error.errno == errno.ENOENT
        return False

    def read_token(self) -> str:
        with open(self.path(files.TOKEN), encoding="ascii") as file:
            return file.read()

    def secret_paths(self) -> List[str]:
        return [self.path(name) for name in files.SECRETS]

    def remove_secrets(self) -> None:
        for path in self.secret_paths():
            with contextlib.suppress(OSError):
                os.unlink(path)

    def read_ready(self) -> Optional[Ready]:
        return read_json(Ready, self._read(files.READY))

    def write_started(self, started: Started) -> None:
        self._write(files.STARTED, to_json(started))

    def write_ready(self, ready: Ready) -> None:
        self._write(files.READY, to_json(ready))

    def write_ended(self, ended: Ended) -> None:
        self._write(files.ENDED, to_json(ended))

    def write_problem(self, problem: Problem) -> None:
        """Writes it unless a script has reported one already, since the first is the cause."""
        if not self.has(files.PROBLEM):
            self._write(files.PROBLEM, problem.text())

    def request_stop(self) -> None:
        """Tells the supervisor to end the job."""
        with open(self.path(files.STOP), "a"):
            pass

    def _read(self, name: str) -> str:
        with contextlib.suppress(OSError), open(self.path(name), "rb") as file:
            return file.read().decode(errors="replace")
        return ""

    def _write(self, name: str, text: str) -> None:
        """Makes the file appear whole."""
        draft = self.path("." + name)
        with open(draft, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        os.rename(draft, self.path(name))
