"""Work on other threads."""

import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[..., T], *arguments: object) -> Future[T]:
    """It never holds the program's exit up, as an executor's thread would."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def warm_up(*calls: Callable[[], object]) -> None:
    """Brief work that the caller will do again, and then find quick. It meets any error itself.

    The exit waits for it, because a thread that is cut off inside cryptography aborts Python.
    """

    def run() -> None:
        for call in calls:
            with contextlib.suppress(Exception):
                call()

    threading.Thread(target=run).start()
