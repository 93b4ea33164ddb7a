"""Turns Ctrl-C, SIGTERM and SIGHUP into the cancellation of the main thread's work."""

import signal
from types import FrameType

from ..cancellation import Cancellation, Cancelled


class Interrupt(Cancelled):
    """A cancellation by a signal."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number
        self.by_user = number == signal.SIGINT
        self.is_hang_up = number == getattr(signal, "SIGHUP", None)


def cancel_on_signals(cancellation: Cancellation) -> None:
    def receive(number: int, _: FrameType | None) -> None:
        cancellation.request(Interrupt(number))
        # A handler runs on the main thread, so this ends even a prompt or a login at once.
        cancellation.check()

    signal.signal(signal.SIGINT, receive)
    signal.signal(signal.SIGTERM, receive)
    hangup = getattr(signal, "SIGHUP", None)
    if hangup and signal.getsignal(hangup) != signal.SIG_IGN:  # respect nohup
        signal.signal(hangup, receive)
