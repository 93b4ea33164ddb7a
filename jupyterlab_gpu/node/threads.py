"""Starts the supervisor's long-lived threads, none of which may die unseen."""

import contextlib
import os
import threading
import time
import traceback
from typing import Callable


def keep_running(name: str, work: Callable[[], None]) -> None:
    """Runs `work` in a daemon thread. After an error, logs that and runs it again."""

    def run() -> None:
        pause = 0.1
        while True:
            try:
                return work()
            except Exception:
                with contextlib.suppress(Exception):  # memory may be short
                    log(f"{name} failed, and starts again.\n{traceback.format_exc().rstrip()}")
            time.sleep(pause)
            pause = min(2 * pause, 5)

    threading.Thread(target=run, daemon=True).start()


def log(text: str) -> None:
    """Writes a line in the session's log, unless its disk is full."""
    with contextlib.suppress(OSError):
        os.write(1, f"gpunb: {text}\n".encode(errors="replace"))
