"""Starts a notebook or a shell session. In a project, its files go first."""

from ..launch.owner import SessionOwner
from ..sessions.session import Session
from ..sites.request import Request
from .invocation import Invocation


def start_session(run: Invocation, owner: SessionOwner, request: Request, new: bool) -> Session:
    if request.project:
        from .pushing import push_first  # slow, and of no use outside a project

        push_first(run, owner.share_login(owner.caller), request)
    return owner.start(request, new)
