"""Gets a verb the attachment that it needs, from the background process if there is none yet."""

from dataclasses import replace

from ..control.attachments import SERVING, Attachment
from ..errors import Failure
from ..sessions.choose import choose_live
from ..sites.site import Site
from .attached import attached_here, serving_here
from .attaching import attaching, first_port
from .invocation import Invocation
from .login import login_settings


def ensure_attached(run: Invocation, site: Site, wanted: str | None, verb: str) -> Attachment:
    """The session's attachment. With none serving it, logs in and attaches in the background."""
    if attachment := serving_here(site, wanted):
        return attachment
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
