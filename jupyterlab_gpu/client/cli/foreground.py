"""Keeps a session attached in the foreground, for `connect` and `attach`, and acts on signals."""

from collections.abc import Callable

from ..attach.attached_session import attach
from ..cancellation import Cancellation
from ..errors import FAILED
from ..launch.owner import SessionOwner
from ..sessions.session import Session
from ..sites.request import Request
from . import browser
from .invocation import Invocation
from .prompts import Choice, ask_what_next, has_the_terminal
from .signals import Interrupt


def stay_attached(
    run: Invocation, owner: SessionOwner, get: Callable[[], Session], request: Request, port: int
) -> int:
    """Opens the session that `get` starts or adopts. Returns the exit status once it is left."""
    with browser.opener(request, run.view) as open_browser, attach(owner, get, request, port) as it:
        open_browser(it.announce())
        choice = Choice.GO_ON
        while choice is Choice.GO_ON:
            try:
                return 0 if it.run().wanted else FAILED
            except Interrupt as interrupt:
                choice = _choose(interrupt, owner.submitted_it, run.cancellation)
        if choice is Choice.STOP:
            owner.stop()
        else:
            owner.leave()
        return 0


def _choose(interrupt: Interrupt, submitted_it: bool, cancellation: Cancellation) -> Choice:
    """What a signal means once the session is ready. docs/sessions.md has the table."""
    if not interrupt.by_user:
        return Choice.DETACH
    if not has_the_terminal():
        return Choice.STOP if submitted_it else Choice.DETACH
    try:
        with cancellation.allowed():
            return ask_what_next()
    except Interrupt as second:
        return Choice.STOP if second.by_user else Choice.DETACH
