"""Tells whether the work died for lack of memory, and not merely after something else had."""

import signal
import time
from typing import Optional

from ..job.memory_kills import MemoryKills

_RECENT_SECONDS = 5


class MemoryWatch:
    def __init__(self) -> None:
        self._kills = MemoryKills()
        self._count = self._kills.count()
        self._killed_at = float("-inf")

    def look(self) -> None:
        """Notes any new kill. To be called every second or so."""
        before, self._count = self._count, self._kills.count()
        if before is not None and (self._count or 0) > before:
            self._killed_at = time.monotonic()

    def explains(self, code: Optional[int]) -> bool:
        """Whether work that has just ended with this return code was killed for memory."""
        self.look()
        was_killed = code in (-signal.SIGKILL, 128 + signal.SIGKILL)
        return was_killed and time.monotonic() - self._killed_at < _RECENT_SECONDS
