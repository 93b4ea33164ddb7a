"""Keeps a session attached in the foreground, for `connect` and `attach`, and acts on signals."""

from collections.abc import Callable

from ..attach.attached_session import attach
from ..cancellation import Choice
from ..errors import FAILED
from ..launch.owner import SessionOwner
from ..sessions.session import Session
from ..sites.request import Request
from . import browser
from .invocation import Invocation
from .signal_choice import SignalChoice
from .signals import Interrupt


def stay_attached(
    run: Invocation, owner: SessionOwner, get: Callable[[], Session], request: Request, port: int
) -> int:
    """Opens the session that `get` starts or adopts. Returns the exit status once it is left."""
    with browser.opener(request, run.view) as open_browser, attach(owner, get, request, port) as it:
        open_browser(it.announce())
        choice, signals = Choice.GO_ON, SignalChoice(run)
        while choice is Choice.GO_ON:
            try:
                return 0 if it.run().wanted else FAILED
            except Interrupt as interrupt:
                choice = signals.when_ready(interrupt, owner.submitted_it, it.is_between_jobs)
        if choice is Choice.STOP:
            it.stop()
        elif it.is_between_jobs:
            owner.leave_queued()
        else:
            owner.leave()
        return 0
