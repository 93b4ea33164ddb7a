"""Starts a notebook or a shell session. In a project, its files go first."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ..launch.owner import SessionOwner
from ..sessions.session import Session
from ..sites.request import Request
from .invocation import Invocation

if TYPE_CHECKING:
    from ..sync.push import Pushed


def start_session(
    run: Invocation,
    owner: SessionOwner,
    request: Request,
    new: bool,
    after_push: Callable[["Pushed"], None] | None = None,
) -> Session:
    if request.project:
        from ..sync.sides import Place  # these are slow, and of no use outside a project
        from . import pushing

        if place := Place.of(request):
            pushed = pushing.push_project(run, owner.site_login, place)
            pushing.warn(run.view, pushed)
            request = replace(request, differs_there=pushed.differs_there)
            if after_push:
                after_push(pushed)
    return owner.start(request, new)
