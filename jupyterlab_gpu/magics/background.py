"""Runs the magics' background threads, and reports their errors to the kernel's log."""

import threading
from typing import Callable, Optional

from IPython.core.getipython import get_ipython


def start_thread(work: Callable[[], None], failure: str) -> threading.Thread:
    """Runs `work` in a daemon thread. If it raises, logs the error under the text `failure`.

    Python also prints the error, but into a cell's output, which is lost if no page is open.
    """

    def run() -> None:
        try:
            work()
        except Exception as error:
            log_error(failure, error)
            raise

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def log_error(message: str, error: Optional[BaseException] = None) -> None:
    """Writes to the kernel's own log, which ends up in Jupyter's."""
    shell = get_ipython()
    assert shell is not None  # the magics run only in one
    shell.log.error("%s", message, exc_info=error)
