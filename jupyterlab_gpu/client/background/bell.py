"""Rings the bell of the terminal from which a session was sent to the background."""

import contextlib
import os
import sys


def ring(terminal: str | None) -> None:
    """Rings it, unless it has closed: its name may by then be another user's."""
    if terminal and sys.platform != "win32":
        with contextlib.suppress(OSError):
            device = os.open(terminal, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
            with open(device, "wb", buffering=0) as screen:
                if os.fstat(device).st_uid == os.getuid():
                    screen.write(b"\a")
