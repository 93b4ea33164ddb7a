"""Ctrl-C, SIGTERM and SIGHUP as one exception, raised only where it is safe."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


class Interrupt(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number
        self.by_user = number == signal.SIGINT


class Signals:
    """Signals wait until the code allows them, so none can cut a clean-up short.

    One that arrives inside `allowed()`, or was waiting for it, raises `Interrupt` there, once.
    """

    def __init__(self) -> None:
        self._installed = self._allowed = False
        self._deaf_until = 0.0
        self._waiting: int | None = None

    @property
    def can_interrupt(self) -> bool:
        return self._allowed or not self._installed

    def install(self) -> None:
        self._installed = True
        signal.signal(signal.SIGINT, self._receive)
        signal.signal(signal.SIGTERM, self._receive)
        hangup = getattr(signal, "SIGHUP", None)
        if hangup and signal.getsignal(hangup) != signal.SIG_IGN:  # respect nohup
            signal.signal(hangup, self._receive)

    @contextmanager
    def allowed(self, after: float = 0) -> Iterator[None]:
        """With `after`, signals are dropped until that many seconds have passed."""
        try:
            if after:
                self._deaf_until, self._waiting = time.monotonic() + after, None
            self._allowed = True
            self._raise_waiting()
            yield
        finally:
            self._allowed = False

    def _receive(self, number: int, _: FrameType | None) -> None:
        if time.monotonic() < self._deaf_until:
            return
        self._waiting = number
        if self._allowed:
            self._raise_waiting()

    def _raise_waiting(self) -> None:
        number, self._waiting = self._waiting, None
        if number is not None:
            self._allowed = False
            raise Interrupt(number)
