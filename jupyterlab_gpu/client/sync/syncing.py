"""Pushes a project each time that its files are saved, on a thread of its own."""

import math
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from typing import Protocol

from ..cancellation import Cancellation
from ..errors import Failure
from ..events import Event
from ..prompter import Nobody
from ..remote.caller import Caller
from ..remote.site_login import SiteLogin
from ..ssh.connection import Unreachable
from ..state.projects import approved_project
from ..threads import in_background
from .push import Pushed, push
from .saves import Saves
from .sides import Place

_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 2, 60
_CLOSING_SECONDS = 5


class SyncView(Protocol):
    def pushed(self, news: Pushed) -> None:
        """It leaves out the conflicts and problems that were there last time too."""

    def failed(self, failure: Failure) -> None:
        """Once, however often the same failure then recurs."""


class Syncing:
    """Shares a command's login. It never prompts, and leaves logging in again to that command."""

    def __init__(
        self,
        share: Callable[[Caller], SiteLogin],
        place: Place,
        view: SyncView,
        told: Pushed | None = None,
    ) -> None:
        """`told` is the last push of which the user has heard."""
        self._cancellation = Cancellation()
        caller = Caller(_SilentView(), Nobody(), self._cancellation)
        caller.may_log_in = False
        self._site, self._place, self._view = share(caller), place, view
        self._saves = Saves(place.project, self._cancellation.sleep)
        self._last = told or Pushed()
        self._last_failure: str | None = None
        self._retry_seconds = 0.0
        self._thread = in_background(self._run)

    def close(self) -> None:
        """Stops it. A push that is cut short leaves each file whole, and the next completes it."""
        self._cancellation.request()
        wait([self._thread], _CLOSING_SECONDS)

    def _run(self) -> None:
        pause = 0.0
        with self._cancellation.allowed():
            while True:
                try:
                    # Each push follows a scan, so a save during one is seen by the next scan.
                    if pause:
                        self._saves.await_save(pause)
                    else:
                        self._saves.look()
                    self._push()
                    pause, self._retry_seconds, self._last_failure = math.inf, 0, None
                except Unreachable:  # the command says so, and reconnects
                    pause = _RETRY_SECONDS
                except Failure as failure:
                    pause = self._pause_after(failure)

    def _push(self) -> None:
        project = self._place.project
        if not project.path.exists():  # or a folder that was moved would be deleted there
            raise Failure(
                f"{project.path} has gone.", advice="Saved files are sent again once it is back."
            )
        if (approved := approved_project(project.path)) and approved.ignore != project.ignore:
            self._place = replace(self._place, project=replace(project, ignore=approved.ignore))
            self._saves = Saves(self._place.project, self._cancellation.sleep)
            self._saves.look()
        pushed = push(self._site, self._place, _refuse_large_push)
        last, self._last = self._last, pushed
        conflicts = [path for path in pushed.conflicts if path not in last.conflicts]
        problems = dict(sorted(pushed.problems.items() - last.problems.items()))
        self._view.pushed(replace(pushed, conflicts=conflicts, problems=problems, newer_there=[]))

    def _pause_after(self, failure: Failure) -> float:
        """Reports it if it is new, and returns how long to wait for a save before trying again."""
        if failure.what != self._last_failure:
            self._last_failure = failure.what
            self._view.failed(failure)
        self._retry_seconds = min(2 * self._retry_seconds + _RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
        return self._retry_seconds


class _SilentView:
    """The progress of a push would displace that of the session."""

    def show(self, event: Event) -> None:
        pass


def _refuse_large_push(sizes: dict[str, int]) -> None:
    raise Failure(
        "This push is a first one, and is large.", advice="Run 'gpunb push' to approve it."
    )
