"""Keeps one login connected: holds the current SSH connection, and replaces it when it is lost."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ..events import LoggingIn, Notice
from ..ssh.connection import Access, Connection, HungUp, Lost, Output, Refused, Unreachable
from ..ssh.not_connected import NotConnected
from ..threads import in_background
from .caller import Caller

T = TypeVar("T")

_LONGEST_PAUSE_SECONDS = 30
# TCP doubles its wait after each lost packet, up to this. So a connection that has survived an
# outage comes back within the outage's own length.
_LONGEST_BACK_OFF_SECONDS = 120
_UNNOTICED_SECONDS = 25  # of an outage before we look, at the most
# A new connection ends the old one's ssh sessions, so that first gets up to this long to come back.
_LONGEST_GRACE_SECONDS = 30
_GRACE_PAUSE_SECONDS = 5  # sshd counts each knock on its port against us
_RUN_ATTEMPTS = 5
_UNATTENDED_PAUSE_SECONDS = 1  # between two looks for another process's login
# Each is a failed login to the server, whose reason may pass: it may be booting.
_PAUSES_AFTER_HANG_UPS = (2, 60, 120, 300, 600)
_USE_A_TERMINAL = "If ssh would ask you anything, such as a code, run this command in a terminal."


@dataclass
class _Outage:
    """How far the search for a connection that answers has got."""

    old: Future[bool]  # the old connection's probe
    began: float
    pause: float = 0  # before the next try
    hang_ups: int = 0
    grace_ends: float | None = None
    prompt_at: float | None = None

    @property
    def old_has_closed(self) -> bool:
        return self.old.done() and not self.old.result()

    def old_is_back_by(self, most_seconds: float) -> float:
        """When the old connection will have answered if it has survived. The server is up now."""
        now = time.monotonic()
        return now + min(now - self.began + _UNNOTICED_SECONDS, most_seconds)

    def is_past(self, deadline: float) -> bool:
        """Whether waiting for the old connection until then is over, or has no point."""
        return self.old_has_closed or time.monotonic() >= deadline


class ConnectionKeeper:
    """Runs scripts over a login, and reconnects it. Threads share one, each with its own Caller.

    After a loss, one of them logs in again while the others wait, so an outage costs one login.
    """

    def __init__(self, host: str | None, access: Access, caller: Caller) -> None:
        """Logs in, unless there is a login to share. A `host` of None is this computer."""
        self._host = host
        self._access = access
        self._reconnecting = threading.RLock()
        self._settled_outages = 0
        self._refusal: Refused | None = None  # if that is how the last was settled
        self._closed = False
        # Set for good by one refusal: sites ban an address whose logins keep failing.
        self._needs_prompts = False
        self._awaits_login = False  # from another process
        self._dependents: list[object] = []
        self.connection = access.shared() or self._first_login(caller)

    def run(self, script: bytes, timeout: float, caller: Caller) -> Output:
        """Runs a bash script. It runs again if the connection is lost, so that must do no harm."""
        return self.use(lambda it: it.run(script, timeout, caller.cancellation), caller)

    def use(self, work: Callable[[Connection], T], caller: Caller) -> T:
        """Does the work with the connection, and again with the next one if that is lost."""
        for _ in range(_RUN_ATTEMPTS - 1):
            try:
                return work(self.connection)
            except Lost:
                self.reconnect(caller)
                if not caller.has_tunnel and caller.clear_loss():
                    caller.view.show(Notice("Connected again."))
        return work(self.connection)

    def reconnect(self, caller: Caller) -> None:
        """Returns with a connection that answers: the old one, or a new one if that is quicker."""
        self._refuse_if_closed()
        settled, began = self._settled_outages, time.monotonic()
        with self.connection.probe() as old:
            if caller.cancellation.wait(old, 1) and old.result():
                return
            if not caller.may_log_in:
                raise Lost(self.connection.host)
            caller.report_loss()
            with self._turn(caller, began):
                if self._settled_outages == settled:
                    self._settle_outage(old, caller, began)
                caller.report_login()
                if refusal := self._refusal:  # each thread gets its own, to add its advice to
                    raise Refused(refusal.what, evidence=refusal.evidence, advice=refusal.advice)

    @contextmanager
    def depended_on(self) -> Iterator[None]:
        """For a stream that cannot move to a new connection, and is worth a slower reconnection."""
        self._dependents.append(dependent := object())
        try:
            yield
        finally:
            self._dependents.remove(dependent)

    def close(self) -> None:
        self._closed = True
        self.connection.close()

    @contextmanager
    def _turn(self, caller: Caller, began: float) -> Iterator[None]:
        """Holds the right to reconnect."""
        while not self._reconnecting.acquire(timeout=0.25):
            caller.cancellation.check()
            self._check_patience(caller, began)
            if self._awaits_login:
                caller.report_login_needed(self.connection.host)
        try:
            yield
        finally:
            self._reconnecting.release()

    def _settle_outage(self, old: Future[bool], caller: Caller, began: float) -> None:
        """Reconnects, or is refused, on behalf of every thread that is waiting for its turn."""
        try:
            if new := self._replacement(old, caller, began):
                self._switch_to(new)
            self._refusal = None
        except Refused as refusal:
            self._refusal = refusal
        self._awaits_login = False
        self._settled_outages += 1

    def _switch_to(self, new: Connection) -> None:
        lost, self.connection = self.connection, new
        if isinstance(lost, NotConnected):  # as after a reboot, when an agent may have had no keys
            self._needs_prompts = False
        lost.end_after_use()  # no later command would choose it
        lost.close()
        if self._closed:
            new.close()
        self._refuse_if_closed()
        # Until it has run a command, ssh delays small packets.
        in_background(new.run, b"", 60, expect=(Unreachable, OSError))

    def _replacement(self, old: Future[bool], caller: Caller, began: float) -> Connection | None:
        """Gets a new connection, or None if the old one's probe is answered first.

        A login that needs no prompt is made as soon as the server can be reached. One that costs
        the user a code waits until the old connection has closed, or has had time to come back.
        """
        outage = _Outage(old, began)
        while not self._answers_within(old, min(outage.pause, caller.patience + 1), caller):
            if shared := self._access.shared():
                return shared
            self._check_patience(caller, began)
            attempt = self._try_with_prompts if self._needs_prompts else self._try_without_prompts
            if outage.prompt_at is None and not self._access.is_reachable():
                outage.pause, outage.grace_ends = 0, None
            elif new := attempt(outage, caller):
                return new
        return None

    def _try_without_prompts(self, outage: _Outage, caller: Caller) -> Connection | None:
        outage.grace_ends = outage.grace_ends or outage.old_is_back_by(_LONGEST_GRACE_SECONDS)
        if self._dependents and not outage.is_past(outage.grace_ends):
            outage.pause = _GRACE_PAUSE_SECONDS
            return None
        try:
            return _unless_overtaken(self._access.log_in(None), outage.old)
        except Refused:
            self._needs_prompts = True
        except HungUp as failure:
            outage.hang_ups += 1
            outage.pause = _PAUSES_AFTER_HANG_UPS[: outage.hang_ups][-1]
            if outage.hang_ups == 2:
                caller.report_obstacle(failure)
        except Unreachable:
            outage.pause = min(max(2 * outage.pause, 0.5), _LONGEST_PAUSE_SECONDS)
        return None

    def _try_with_prompts(self, outage: _Outage, caller: Caller) -> Connection | None:
        if outage.prompt_at is None:
            outage.prompt_at = outage.old_is_back_by(_LONGEST_BACK_OFF_SECONDS + 5)
            outage.pause = 0.25
        if not outage.is_past(outage.prompt_at):
            return None
        if caller.is_unattended:
            self._awaits_login, outage.pause = True, _UNATTENDED_PAUSE_SECONDS
            caller.report_login_needed(self.connection.host)
        elif outage.old_has_closed or self._can_prompt(caller):
            outage.prompt_at = None
            return self._prompt_for_new_login(caller)
        return None

    def _answers_within(self, probe: Future[bool], seconds: float, caller: Caller) -> bool:
        """Whether the probe is answered in that time, all of which passes if it is not."""
        deadline = time.monotonic() + seconds
        while not (probe.done() and probe.result()):
            self._refuse_if_closed()
            if (left := deadline - time.monotonic()) <= 0:
                caller.cancellation.check()
                return False
            if probe.done():
                caller.cancellation.sleep(min(left, 1))
            else:
                caller.cancellation.wait(probe, min(left, 1))
        return True

    def _prompt_for_new_login(self, caller: Caller) -> Connection | None:
        """Logs in with prompts. None if that should be tried again; Refused if it should not."""
        if not self._can_prompt(caller):
            raise Refused(
                f"The connection to {self._host} was lost, and a new login needs your answers.",
                advice="Run the same command again, in a terminal.",
            )
        if not self._access.is_reachable():
            return None
        try:
            return self._log_in_with_prompts(caller)
        except Unreachable as failure:
            # A prompt that nobody answers is a failed login too, so the next one waits for them.
            if not (caller.prompter.is_attended() and caller.prompter.ask_to_retry(failure)):
                raise Refused(
                    failure.what, evidence=failure.evidence, advice=failure.advice
                ) from None
        return None

    def _can_prompt(self, caller: Caller) -> bool:
        somewhere = caller.prompter.is_attended() or self._access.can_prompt_elsewhere()
        return somewhere and caller.prompter.can_be_abandoned()

    def _first_login(self, caller: Caller) -> Connection:
        if caller.is_unattended:  # it starts as if in an outage, which it waits out
            return NotConnected(self._host or "this computer")
        try:
            return self._log_in_with_prompts(caller)
        except Refused as refusal:
            if not (caller.prompter.is_attended() or caller.prompter.has_terminal()):
                refusal.advice = f"{_USE_A_TERMINAL}\n{refusal.advice}"
            raise

    def _log_in_with_prompts(self, caller: Caller) -> Connection:
        if self._host:
            caller.view.show(LoggingIn(self._host))
        return self._access.log_in(caller.prompter if caller.may_prompt else None)

    def _check_patience(self, caller: Caller, began: float) -> None:
        if time.monotonic() - began > caller.patience:
            raise Lost(self.connection.host)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            what = f"The login to {self.connection.host} has been closed."
            raise Refused(what, advice="Run the same command again.")


def _unless_overtaken(new: Connection, old: Future[bool]) -> Connection | None:
    """The new connection, or None if the old one came back meanwhile and is in use again."""
    if not (old.done() and old.result()):
        return new
    new.end_after_use()
    new.close()
    return None
