"""Watches the gateway over the control stream, so that nobody need ask the scheduler."""

import contextlib
import socket

from ...node import protocol

BEAT_SECONDS = 5
# ssh rides out shorter outages by itself, with no new login.
SILENCE_SECONDS = 90


def wait_until_lost(control: socket.socket) -> None:
    """Return when the gateway closes the stream, or has been silent for too long."""
    control.settimeout(BEAT_SECONDS)
    unanswered = 0
    with contextlib.suppress(OSError):
        while unanswered * BEAT_SECONDS < SILENCE_SECONDS:
            try:
                if not control.recv(1024):
                    return
                unanswered = 0
            except TimeoutError:
                control.sendall(protocol.PING)
                unanswered += 1
