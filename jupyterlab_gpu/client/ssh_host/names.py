"""Which session a host name stands for. ssh ignores case, and takes few characters."""

import re

from ..control.attachments import Attachment, attachments
from ..errors import bad_input, say_which

SUFFIX = ".gpunb"

_USABLE = re.compile(r"[a-z0-9_][a-z0-9_.+-]{0,99}")


def name_in(host: str) -> str:
    """The NAME of `NAME.gpunb`, which is then safe in a file's name and in ssh's config."""
    name = host.lower().removesuffix(".").removesuffix(SUFFIX)
    if not _USABLE.fullmatch(name):
        raise bad_input(
            f"{host!r} cannot be a session's host name.",
            advice=f"Put its id, which 'gpunb list' shows, before {SUFFIX}.",
        )
    return name


def name_for(attachment: Attachment) -> str:
    """Its own name if that leads to it, since a later session can take that over. Else its id."""
    name = (attachment.name or "").lower()
    others = (each for each in attachments() if each.session != attachment.session)
    is_shared = any(_is_called(each, name) for each in others)
    return name if _USABLE.fullmatch(name) and not is_shared else attachment.session


def attached_as(name: str) -> Attachment | None:
    """The most useful attachment to the session that has this name or id, if there is one."""
    found = [each for each in attachments() if _is_called(each, name)]
    found = [each for each in found if each.session == name] or found
    ids = sorted({each.session for each in found})
    if len(ids) > 1:
        raise say_which(f"{len(ids)} sessions are called {name}.", ids, f"ssh {ids[-1]}{SUFFIX}")
    return next(iter(found), None)


def _is_called(attachment: Attachment, name: str) -> bool:
    return name in (attachment.session, (attachment.name or "").lower())
