"""Repeats a slow attempt in the background, with longer and longer pauses."""

import threading
import time
from typing import Callable, Generic, Optional, TypeVar

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 2.0, 300.0

Result = TypeVar("Result")


class BackgroundRetry(Generic[Result]):
    """Runs one attempt at a time, in a thread. None of its methods waits."""

    def __init__(self, attempt: Callable[[], Result]) -> None:
        self._attempt = attempt
        self._thread: Optional[threading.Thread] = None
        self._result: Optional[Result] = None
        self.reset()

    def reset(self) -> None:
        """Forgets earlier failures, so that the next pause is the shortest."""
        self._pause = FIRST_PAUSE_SECONDS
        self._due: Optional[float] = None

    def start_if_due(self) -> None:
        """Starts an attempt if the pause is over. The first call after an attempt begins one."""
        if self._thread:
            return
        if self._due is None:
            self._due = time.monotonic() + self._pause
        elif time.monotonic() >= self._due:
            self._due, self._pause = None, min(self._pause * 2, LONGEST_PAUSE_SECONDS)
            self._thread = threading.Thread(target=self._run, daemon=True)
            self._thread.start()

    def take_result(self) -> Optional[Result]:
        """The result of an attempt that has just ended. If it raised, Python has logged that."""
        if not self._thread or self._thread.is_alive():
            return None
        result, self._result, self._thread = self._result, None, None
        return result

    def _run(self) -> None:
        self._result = self._attempt()
