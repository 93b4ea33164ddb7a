"""The two files through which the Jupyter server sees and resets the supervisor's idle clock."""

import contextlib
import os
import time
from typing import Optional

from .. import proc


class IdleFiles:
    def __init__(self, runtime: str) -> None:
        """`runtime` is the session's private folder on the node, which both processes have."""
        self._kept, self._due = (os.path.join(runtime, name) for name in ("kept", "idle"))

    def keep(self) -> None:
        """Says that the user is there, and withdraws any warning."""
        with contextlib.suppress(OSError), open(self._kept, "a"):
            os.utime(self._kept)
        self.warn(None)

    def kept_at(self) -> Optional[float]:
        return os.path.getmtime(self._kept) if os.path.exists(self._kept) else None

    def warn(self, seconds_left: Optional[float]) -> None:
        """Says how soon the session will be released. None withdraws the warning."""
        with contextlib.suppress(OSError):
            if seconds_left is None:
                os.unlink(self._due)
            else:
                with open(self._due + ".new", "w") as file:
                    file.write(str(time.time() + seconds_left))
                os.rename(self._due + ".new", self._due)

    def seconds_left(self) -> Optional[float]:
        """The time until the release, if there is a warning."""
        due = proc.read(self._due)
        return round(max(0, float(due) - time.time()), 1) if due else None
