"""The session's folder, as the job sees it. docs/architecture.md describes its files."""

import contextlib
import errno
import json
import os
import time
from typing import Any, Dict, List, Optional

SECRETS = ("token", "key.pem")


class Problem(Exception):
    """A failure for the user to read: what went wrong, and what to do next."""

    def __init__(self, what: str, advice: str) -> None:
        super().__init__(what)
        self.what = what
        self.advice = advice


class Ended(Exception):
    """The session is over, for a reason in docs/sessions.md, by a `signal`, or as it `exited`."""

    def __init__(self, reason: str, status: Optional[int] = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.status = status


class Folder:
    def __init__(self, root: str) -> None:
        self.root = root
        with open(self.path("session.json"), encoding="utf-8") as file:
            self.session: Dict[str, Any] = json.load(file)
        with open(self.path("token"), encoding="ascii") as file:
            self.token = file.read()

    @property
    def shell(self) -> str:
        """In the environment. dash drops the `module` function, but an image may lack bash."""
        return "/bin/sh" if "container" in self.session["request"] else "bash"

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)

    def secrets(self) -> List[str]:
        return [self.path(name) for name in SECRETS]

    def remove_secrets(self) -> None:
        for path in self.secrets():
            with contextlib.suppress(OSError):
                os.unlink(path)

    def has(self, name: str) -> bool:
        """Listing the folder gets past NFS's cached "no"."""
        try:
            return name in os.listdir(self.root)
        except OSError:
            return False

    def is_gone(self) -> bool:
        """Not merely out of reach: a file server's outage gives other errors, or hangs."""
        try:
            os.stat(self.path("session.json"))
        except OSError as error:
            return error.errno == errno.ENOENT
        return False

    def announce(self, phase: str, **facts: object) -> None:
        self._write(phase + ".json", json.dumps(dict(facts, at=time.time())))

    def report(self, problem: Problem) -> None:
        """The first problem is the cause, so one that a script has reported stands."""
        if not self.has("problem"):
            self._write("problem", f"{problem.what}\n{problem.advice}\n")

    def _write(self, name: str, text: str) -> None:
        """Each file appears whole and never changes, so a cached copy is never a stale one."""
        draft = self.path("." + name)
        with open(draft, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
        os.rename(draft, self.path(name))
