"""Gets `gpunb shell` its link into a session's job, and says why that link was cut short."""

import time
from collections.abc import Callable
from contextlib import suppress

from ...wire import protocol
from ..errors import Failure
from ..launch.owner import SessionOwner
from ..sessions.find import with_all_jobs
from ..sessions.restart import what_next
from ..sessions.session import Session
from ..tunnel.link import Link
from .session_tunnel import SessionTunnel

_ENDING_SECONDS = 10


class ShellLink:
    """The link for one shell. It is never reconnected, because a shell ends with its stream."""

    def __init__(self, owner: SessionOwner, get: Callable[[], Session], route: str | None) -> None:
        """Waits for the session to be ready. `get` has the `owner` start it or adopt it."""
        self._owner = owner
        with owner.cleaning_up():
            self.session = owner.await_ready(get())
            if not self.session.record.has_target(protocol.EXEC):
                raise Failure(
                    f"An older gpunb started {self.session.id}, so it cannot open a shell.",
                    advice="Use a terminal in its JupyterLab, or add --new.",
                )
            self._node = owner.login_node()
            with self._node.caller.cancellation.allowed():
                self._tunnel = SessionTunnel(self._node, self.session, route)

    @property
    def link(self) -> Link:
        return self._tunnel.link

    def why_cut_short(self) -> Failure:
        """For a command that gave no exit status: the session has ended, or the link was lost."""
        if self._node.connection.answers(2) and (ended := self._await_end()):
            if (now := with_all_jobs(self._node, ended)).is_live:
                again = self._node.login.command_line("shell", now.id)
                what = f"Job {ended.job_id} has ended, and the session goes on in its next job."
                return Failure(what, advice=f"For a shell there: {again}")
            return Failure(ended.ending.message, advice=what_next(self._node, ended))
        return Failure(
            f"The connection to {self.session.id} was lost, and the shell with it.",
            advice=f"Programs under nohup or tmux go on.\n{self._owner.next_steps('shell')}",
        )

    def _await_end(self) -> Session | None:
        """The session if it is ending. A job closes its shells some seconds before it says why."""
        ended, deadline = self._tunnel.session_if_ended(), time.monotonic() + _ENDING_SECONDS
        if ended or not (self.link.alive or self.link.closed_at):
            return ended
        with suppress(Failure):
            record_id = self.session.record.id
            while time.monotonic() < deadline and not self._node.read(record_id).is_finishing:
                time.sleep(0.5)
        return self._tunnel.session_if_ended()

    def close(self) -> None:
        self._tunnel.close()
