"""Gets a verb the attachment that it needs, from the background process if there is none yet."""

import time
from dataclasses import replace

from ..control.attachments import SERVING, Attachment, attachments
from ..errors import Failure
from ..sessions.choose import choose_live
from ..sites.site import Site
from .attaching import attaching, first_port
from .invocation import Invocation
from .login import login_settings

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


def ensure_attached(run: Invocation, site: Site, wanted: str | None, verb: str) -> Attachment:
    """The session's attachment. With none serving it, logs in and attaches in the background."""
    found = attached_here(site, wanted) if wanted else []
    is_one_session = len({each.session for each in found}) == 1
    if is_one_session and found[0].phase == SERVING:
        return found[0]
    request = replace(site.request(), no_browser=True)
    with attaching(run, login_settings(site), request, in_background=True, asks=False) as attacher:
        with run.cancellation.allowed():
            node, profile = attacher.owner.login_node(), site.flags.get("profile")
            chosen = choose_live(node, verb, wanted, profile, lambda each: each.has_jupyter)
        if not any(each.phase == SERVING for each in attached_here(None, chosen.id)):
            port = first_port(chosen.id, request, "port" in site.flags)
            attacher.attach(lambda: attacher.owner.adopt(chosen), port)
    for each in attached_here(None, chosen.id):
        return each
    raise Failure(f"{chosen.id} was detached just now.", advice="Run the same command again.")
