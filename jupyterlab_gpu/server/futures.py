"""Reports the errors of background work whose result nobody waits for."""

import asyncio
import logging
from typing import Any, Tuple, Type


def log_failure(
    future: "asyncio.Future[Any]",
    log: logging.Logger,
    message: str,
    expected: Tuple[Type[Exception], ...] = (),
) -> None:
    """When the future ends, logs its error under `message`, unless the error is `expected`."""

    def check(done: "asyncio.Future[Any]") -> None:
        error = None if done.cancelled() else done.exception()
        if error is not None and not isinstance(error, expected):
            log.error(message, exc_info=error)

    future.add_done_callback(check)
