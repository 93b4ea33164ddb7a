"""The sessions that the background process holds, and other commands' requests about them."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from ..control.channel import Channel, Message
from ..control.server import Handler
from ..events import event_to_json
from ..state import held
from ..state.held import Hold
from .held_session import HeldSession
from .site_logins import SiteLogins

# A command waits this long for sessions that are being restored, which may be out of reach.
_RESTORE_SECONDS = 10


class HeldSessions:
    def __init__(self, on_change: Callable[[], None]) -> None:
        """`on_change` is told when `is_empty` may have become true."""
        self.handlers: dict[str, Handler] = {
            "hold": self._hold,
            "restore": self._await_restoring,
            "ended": self._release_ended,
        }
        self._on_change = on_change
        self._sessions: dict[str, HeldSession] = {}
        self._logins = SiteLogins()
        self._lock = threading.RLock()
        self._restored: list[HeldSession] = []
        self._restored_by = time.monotonic() + _RESTORE_SECONDS

    def is_empty(self) -> bool:
        return not self._sessions

    @contextlib.contextmanager
    def restoring(self) -> Iterator[None]:
        """Takes up what the last process held. Requests that the block lets in wait for that."""
        with self._lock:
            yield
            self._restored = [self._add(hold) for hold in held.remembered()]
            for session in self._restored:
                session.start()

    def _add(self, hold: Hold) -> HeldSession:
        session = self._sessions[hold.session_id] = HeldSession(hold, self._logins, self._remove)
        return session

    def _remove(self, session: HeldSession) -> None:
        with self._lock:
            del self._sessions[session.id]
        self._on_change()

    def _hold(self, channel: Channel, request: Message) -> None:
        """Holds a session, unless it does already, and passes on its events meanwhile."""
        os.environ.update(request["environment"])
        hold = Hold.from_json(request["hold"])
        with contextlib.ExitStack() as stack:
            with self._lock:
                known = self._sessions.get(hold.session_id)
                session = known or self._add(hold)
                events = stack.enter_context(session.following(hold, request["until_ready"]))
                if not known:
                    session.start()
            for event in events:
                channel.send("event", event=event_to_json(event))
        channel.reply()

    def _await_restoring(self, channel: Channel, request: Message) -> None:
        with self._lock:
            restored = self._restored
        for session in restored:
            session.settled.wait(max(0, self._restored_by - time.monotonic()))
        channel.reply()

    def _release_ended(self, channel: Channel, request: Message) -> None:
        """Lets go of a session that the command has seen end."""
        with self._lock:
            session = self._sessions.get(request["session"])
        if session:
            session.release_ended()
        channel.reply()
