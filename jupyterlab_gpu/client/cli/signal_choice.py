"""Decides what a signal means for a session. docs/sessions.md has the table."""

import sys

from ..cancellation import Cancelled, Choice, Detached
from .invocation import Invocation
from .output import write
from .prompts import ask_what_next, can_ask_user, has_a_terminal
from .signals import Interrupt


class SignalChoice:
    def __init__(
        self,
        run: Invocation,
        offers_background: bool = False,
        wants_background: bool = False,
        asks: bool = True,
    ) -> None:
        """`offers_background` says that the background process could take the session."""
        self._run = run
        self._offers_background = offers_background
        self._asks = asks
        self.wants_background = wants_background
        self._had_terminal = has_a_terminal()  # too late to ask once it has closed

    def before_ready(self, cancelled: Cancelled, is_queued: bool) -> Choice | None:
        """What to do with a session that is not ready yet. None cancels its job."""
        if not isinstance(cancelled, Interrupt):
            return Choice.DETACH if isinstance(cancelled, Detached) else None
        if cancelled.is_hang_up and self._had_terminal:
            return Choice.BACKGROUND if self.wants_background else Choice.DETACH
        if not (self._asks and cancelled.by_user and is_queued and can_ask_user()):
            return None
        return self._ask(is_queued)

    def when_ready(self, interrupt: Interrupt, submitted_it: bool, is_queued: bool) -> Choice:
        """What to do with a session that has been ready. `is_queued` is for between two jobs."""
        if not interrupt.by_user:
            return Choice.DETACH
        if not can_ask_user():
            return Choice.STOP if submitted_it else Choice.DETACH
        return self._ask(is_queued)

    def _ask(self, is_queued: bool) -> Choice:
        self._run.view.end_progress()
        try:
            with self._run.cancellation.allowed():
                return ask_what_next(is_queued, self._offers_background, self._run.cancellation)
        except Detached:
            write(sys.stderr, "")
            return Choice.DETACH
        except Interrupt as second:
            return Choice.STOP if second.by_user else Choice.DETACH
