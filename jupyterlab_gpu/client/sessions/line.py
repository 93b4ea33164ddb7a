"""One command's line to a login node: the current connection, and how a lost one is replaced."""

import math
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from ..background import in_background
from ..errors import Failure
from ..signals import Signals
from ..ssh.connection import (
    Access,
    Connection,
    HungUp,
    Lost,
    Output,
    Refused,
    Unreachable,
    has_answered,
)
from .events import LoggingIn, Notice, Reconnecting, Said, View

_PATIENCE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 30
# TCP doubles its wait after each lost packet, up to this. So a connection that has survived an
# outage comes back within the outage's own length.
_LONGEST_BACK_OFF_SECONDS = 120
_UNNOTICED_SECONDS = 25  # of an outage before we look, at the most
_RUN_ATTEMPTS = 5
# Each is a failed login to the server, whose reason may pass: it may be booting.
_PAUSES_AFTER_HANG_UPS = (2, 60, 120, 300, 600)


class Line:
    def __init__(self, host: str | None, access: Access, view: View, signals: Signals) -> None:
        self.session_id: str | None = None  # for the events
        self.carries_tunnel = False  # whose return is then for its owner to report
        self._host = host
        self._view = view
        self._signals = signals
        self._access = access
        self._patience: float = _PATIENCE_SECONDS
        self._loss_reported = False
        # Set for good by one refusal: sites ban an address whose logins keep failing.
        self._needs_prompts = False
        self.connection = self._access.shared() or self._log_in_aloud()

    def run(self, script: bytes, timeout: float) -> Output:
        """The script runs again if the connection is lost, so that must do no harm."""
        for _ in range(_RUN_ATTEMPTS - 1):
            try:
                return self.connection.run(script, timeout)
            except Lost:
                self.restore()
                if not self.carries_tunnel and self.clear_loss():
                    self._view.show(Notice("Connected again."))
        return self.connection.run(script, timeout)

    @contextmanager
    def patiently(self) -> Iterator[None]:
        """Meanwhile, wait out an outage of any length."""
        before, self._patience = self._patience, math.inf
        try:
            yield
        finally:
            self._patience = before

    def report_loss(self) -> None:
        if not self._loss_reported:
            self._loss_reported = True
            self._view.show(Reconnecting(self.session_id))

    def warn(self, failure: Failure) -> None:
        self._view.show(Notice(f"{failure.what} Still trying.\n{failure.evidence}", warning=True))

    def clear_loss(self) -> bool:
        """Whether one had been reported."""
        reported, self._loss_reported = self._loss_reported, False
        return reported

    def restore(self) -> None:
        """Return with a connection that answers: the old one, or a new one if that is quicker."""
        with self.connection.probe() as old:
            if has_answered(old, 1):
                return
            self.report_loss()
            new = self._replacement(old)
        if new:
            lost, self.connection = self.connection, new
            lost.close()
            in_background(new.run, b"", 60)  # until it has run a command, ssh delays small packets

    def _replacement(self, old: Future[bool]) -> Connection | None:
        """None if the old connection answers first."""
        began, pause = time.monotonic(), 0.0
        prompt_at, hang_ups = None, 0
        while not _answers_within(old, min(pause, self._patience + 1)):
            if shared := self._access.shared():
                return shared
            now = time.monotonic()
            if now - began > self._patience:
                raise Lost(self.connection.host)
            if prompt_at is None and not self._access.is_reachable():
                pause = 0
            elif not self._needs_prompts:
                try:
                    return self._access.log_in(None)
                except Refused:
                    self._needs_prompts = True
                except HungUp as failure:
                    pause = _PAUSES_AFTER_HANG_UPS[min(hang_ups, len(_PAUSES_AFTER_HANG_UPS) - 1)]
                    if (hang_ups := hang_ups + 1) == 2:
                        self.warn(failure)
                except Unreachable:
                    pause = min(max(2 * pause, 0.5), _LONGEST_PAUSE_SECONDS)
            elif prompt_at is None:
                outage = now - began + _UNNOTICED_SECONDS
                prompt_at, pause = now + min(outage, _LONGEST_BACK_OFF_SECONDS + 5), 0.25
            elif _has_closed(old) or (now > prompt_at and self._can_prompt()):
                if new := self._log_in_again():
                    return new
                prompt_at = None
        return None

    def _log_in_again(self) -> Connection | None:
        if not self._can_prompt():
            raise Refused(
                f"The connection to {self._host} was lost, and a new login needs your answers.",
                advice="Run the same command again, in a terminal.",
            )
        if not self._access.is_reachable():
            return None
        try:
            return self._log_in_aloud()
        except Unreachable as failure:
            # A prompt that nobody answers is a failed login too, so the next one waits for them.
            if not (self._view.can_ask() and self._view.ask_to_retry(failure)):
                raise Refused(
                    failure.what, evidence=failure.evidence, advice=failure.advice
                ) from None
        return None

    def _can_prompt(self) -> bool:
        somewhere = self._view.can_ask() or self._access.can_prompt_elsewhere()
        return somewhere and self._signals.can_interrupt

    def _log_in_aloud(self) -> Connection:
        if self._host:
            self._view.show(LoggingIn(self._host))
        return self._access.log_in(lambda text: self._view.show(Said(text)))


def _has_closed(probe: Future[bool]) -> bool:
    return probe.done() and not probe.result()


def _answers_within(probe: Future[bool], seconds: float) -> bool:
    """Takes all of that time if it does not."""
    deadline = time.monotonic() + seconds
    if has_answered(probe, seconds):
        return True
    time.sleep(max(0, deadline - time.monotonic()))
    return False
