"""Runs work on other threads, without losing their errors."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from .cancellation import Cancelled

log = logging.getLogger(__name__)

T = TypeVar("T")
Errors = tuple[type[Exception], ...]


def in_background(work: Callable[..., T], *arguments: object, expect: Errors = ()) -> Future[T]:
    """Runs `work` in a daemon thread, so it never delays exit. The future has its result or error.

    Nobody may look at the future. So an error of a kind to `expect` is also logged for --verbose,
    and any other is a bug, which also goes to `threading.excepthook`.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except (Exception, Cancelled) as error:
            outcome.set_exception(error)
            if not isinstance(error, (Cancelled, *expect)):
                raise
            _log(work, error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def warm_up(*calls: Callable[[], object]) -> None:
    """Makes brief calls in a thread, so that they are quick when the caller makes them again.

    The caller will meet any error then, so here it is only logged. The exit waits for this thread,
    because one that is cut off inside cryptography aborts Python.
    """

    def run() -> None:
        for call in calls:
            try:
                call()
            except Exception as error:
                _log(call, error)

    threading.Thread(target=run).start()


def _log(work: object, error: BaseException) -> None:
    log.debug("%s ended with %r", getattr(work, "__qualname__", "A thread"), error)
