"""Warns of a mistyped environment while the job is queued, and not only after the wait."""

from contextlib import suppress

from ..errors import Failure
from ..events import Event, Notice, Queued, View
from ..remote.inspection import find_missing
from ..remote.login_node import LoginNode
from ..sites.request import Request

# A job that has waited less is probably about to start, and will find out for itself.
_REAL_WAIT_SECONDS = 2.5
# How long the login node may look: for a command that is about to return, and for one that waits.
_BRIEF_SECONDS, _PATIENT_SECONDS = 5, 20


class EnvironmentCheck:
    """A View that passes events on, and makes the check once they show that the job must wait."""

    def __init__(self, node: LoginNode, request: Request, view: View, stop_command: str) -> None:
        self._node = node
        self._request = request
        self._view = view
        self._stop_command = stop_command
        self._is_made = False

    def show(self, event: Event) -> None:
        self._view.show(event)
        if isinstance(event, Queued) and event.waited >= _REAL_WAIT_SECONDS:
            self.make(_PATIENT_SECONDS)

    def make(self, seconds: int = _BRIEF_SECONDS) -> None:
        """Makes the check, once. It only warns: a job's node may see what this one cannot."""
        if self._is_made:
            return
        self._is_made = True
        with suppress(Failure):
            if missing := find_missing(self._node, self._request, seconds):
                finder = "its node or --pre" if self._request.environment.pre else "its node"
                text = (
                    f"{self._node.survey.host} cannot find {', or '.join(missing)}.\n"
                    f"The job stays queued, but will fail unless {finder} has that. "
                    f"To end it: {self._stop_command}"
                )
                self._view.show(Notice(text, warning=True))
