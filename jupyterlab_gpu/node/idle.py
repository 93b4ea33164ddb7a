"""The clock that ends a session once nobody has used it for its idle timeout."""

import time
from typing import Callable, List, Optional, Set

from ..job.idle_files import IdleFiles
from .threads import keep_running, log

WARNING_SECONDS = 300
_LOOK_SECONDS = 10


class IdleClock:
    def __init__(
        self, timeout: float, signs: List[Callable[[], Optional[str]]], files: IdleFiles
    ) -> None:
        """`signs` are those of activity.py."""
        #: Set only straight after a look that saw nothing, so a clock that hangs ends no session.
        self.expired = False
        self._timeout = timeout
        self._signs = signs
        self._files = files
        self._logged: Set[str] = set()

    def start(self) -> None:
        keep_running("The idle clock", self._run)

    def _run(self) -> None:
        pause = max(0.5, min(_LOOK_SECONDS, self._timeout / 10))
        left, looked_at = self._timeout, time.monotonic()
        while left > 0:
            time.sleep(min(pause, left + 0.5))
            in_use = self._is_in_use()
            now = time.monotonic()
            # The time for which a scheduler suspended the job was not the user's to use.
            left = self._timeout if in_use else left - min(now - looked_at, 3 * pause)
            looked_at = now
            self._files.warn(left if left <= min(WARNING_SECONDS, self._timeout / 2) else None)
        self.expired = True

    def _is_in_use(self) -> bool:
        seen = set()
        for sign in self._signs:
            try:
                seen.add(sign())
            except Exception as error:
                seen.add(f"a sign of use cannot be read ({type(error).__name__})")
        reasons = set(filter(None, seen))
        for reason in reasons - self._logged:
            log(f"not idle while {reason}.")
        self._logged |= reasons
        return bool(reasons)
