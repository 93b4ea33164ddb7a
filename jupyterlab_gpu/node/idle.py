"""Idle release: the supervisor's clock, and the two files through which pages see and reset it."""

import contextlib
import os
import threading
import time
from typing import Callable, List, Optional, Set

from .. import proc

WARNING_SECONDS = 300
_LOOK_SECONDS = 10


class Notices:
    """In the session's runtime folder, which the supervisor and the server both have."""

    def __init__(self, runtime: str) -> None:
        self._kept, self._due = (os.path.join(runtime, name) for name in ("kept", "idle"))

    def keep(self) -> None:
        with contextlib.suppress(OSError), open(self._kept, "a"):
            os.utime(self._kept)
        self.warn(None)

    def kept_at(self) -> Optional[float]:
        return os.path.getmtime(self._kept) if os.path.exists(self._kept) else None

    def warn(self, seconds_left: Optional[float]) -> None:
        with contextlib.suppress(OSError):
            if seconds_left is None:
                os.unlink(self._due)
            else:
                with open(self._due + ".new", "w") as file:
                    file.write(str(time.time() + seconds_left))
                os.rename(self._due + ".new", self._due)

    def seconds_left(self) -> Optional[float]:
        """None unless the release is near."""
        due = proc.read(self._due)
        return round(max(0, float(due) - time.time()), 1) if due else None


class IdleClock:
    def __init__(
        self, timeout: float, signs: List[Callable[[], Optional[str]]], notices: Notices
    ) -> None:
        #: Set only straight after a look that saw nothing, so a clock that hangs ends no session.
        self.expired = False
        self._timeout = timeout
        self._signs = signs
        self._notices = notices
        self._logged: Set[str] = set()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        pause = max(0.5, min(_LOOK_SECONDS, self._timeout / 10))
        left, looked_at = self._timeout, time.monotonic()
        while left > 0:
            time.sleep(min(pause, left + 0.5))
            in_use = self._look()
            now = time.monotonic()
            # The time for which a scheduler suspended the job was not the user's to use.
            left = self._timeout if in_use else left - min(now - looked_at, 3 * pause)
            looked_at = now
            self._notices.warn(left if left <= min(WARNING_SECONDS, self._timeout / 2) else None)
        self.expired = True

    def _look(self) -> bool:
        seen = set()
        for sign in self._signs:
            try:
                seen.add(sign())
            except Exception as error:
                seen.add(f"a sign of use cannot be read ({type(error).__name__})")
        reasons = set(filter(None, seen))
        for reason in reasons - self._logged:
            with contextlib.suppress(OSError):
                os.write(1, f"gpunb: not idle while {reason}.\n".encode())
        self._logged |= reasons
        return bool(reasons)
