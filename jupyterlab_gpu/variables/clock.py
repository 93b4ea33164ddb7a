"""Cuts off work that would outlast the job, wherever it has got to."""

import contextlib
import signal
import time
from typing import Iterator

# An exception that is raised in a finaliser, or in a callback of the collector, is swallowed.
_AGAIN_SECONDS = 0.25


class OutOfTime(BaseException):
    """Not an Exception, so that an object's own pickling code does not swallow it."""


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises OutOfTime in the block. An alarm that the notebook had set is put back after it."""

    def on_alarm(*_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, _AGAIN_SECONDS)
        raise OutOfTime

    if seconds <= 0:
        raise OutOfTime
    began = time.monotonic()
    left, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    handler = signal.signal(signal.SIGALRM, on_alarm)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)  # again, as it may have rung just then
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if left:
            signal.setitimer(
                signal.ITIMER_REAL, max(0.001, left - (time.monotonic() - began)), interval
            )
