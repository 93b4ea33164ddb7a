"""Reports how far a push or a pull has got."""

import time

from ..events import Progress, View
from ..units import format_bytes

_QUIET_SECONDS = 0.7  # most are over by then
_STEP_SECONDS = 0.2


class ProgressMeter:
    def __init__(self, view: View, doing: str, files: int, size: int) -> None:
        self._view = view
        self._what = f"{doing} {files:,} file{'s' * (files != 1)}"
        self._size = size
        self._done = 0
        self._next_at = time.monotonic() + _QUIET_SECONDS

    def add(self, size: int) -> None:
        self._done += size
        if (now := time.monotonic()) >= self._next_at:
            self._next_at = now + _STEP_SECONDS
            whole = max(self._size, self._done, 1)
            amount = f"{format_bytes(self._done)} of {format_bytes(whole)}"
            self._view.show(Progress(f"{self._what}: {amount} ({100 * self._done // whole}%)"))
