"""Finds the gpunb processes on this computer that are attached to a session. It needs no login."""

import time

from ..control.attachments import SERVING, Attachment, attachments
from ..sites.site import Site

_RECONNECTION_SECONDS = 20


def attached_here(site: Site | None, wanted: str | None) -> list[Attachment]:
    """The attachments that those arguments can mean. It contacts no cluster."""
    return [
        each
        for each in attachments()
        if site is None or site.name == each.login["site"] or wanted == each.session
        if wanted is None or each.is_called(wanted)
    ]


def await_reconnection(session_id: str) -> None:
    """Gives a process that has lost its login a moment to take up the one that we have made."""
    deadline = time.monotonic() + _RECONNECTION_SECONDS
    while time.monotonic() < deadline:
        found = attached_here(None, session_id)
        if not found or found[0].phase == SERVING:
            return
        time.sleep(0.1)


def serving_here(site: Site, wanted: str | None) -> Attachment | None:
    """The attachment that is serving the one session which those arguments mean."""
    found = attached_here(site, wanted) if wanted else []
    is_one_session = len({each.session for each in found}) == 1
    return found[0] if is_one_session and found[0].phase == SERVING else None
