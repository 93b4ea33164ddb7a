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


def attachment_called(site: Site, wanted: str | None) -> Attachment | None:
    """The attachment of the one session so called. With no name, only the cluster can choose."""
    found = attached_here(site, wanted) if wanted else []
    return found[0] if len({each.session for each in found}) == 1 else None


def serving_here(site: Site, wanted: str | None) -> Attachment | None:
    """As `attachment_called`, but only one that is serving its session now."""
    attachment = attachment_called(site, wanted)
    return attachment if attachment and attachment.phase == SERVING else None
