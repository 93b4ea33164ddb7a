"""The background process's life: it starts on demand, and ends once it holds nothing."""

import threading

from ..control import background
from ..control.channel import Channel, Message
from ..control.server import ControlServer
from .held_sessions import HeldSessions
from .shared_logins import SharedLogins

# The command that started it has this long to make its request.
_FIRST_REQUEST_SECONDS = 30


class BackgroundProcess:
    def __init__(self) -> None:
        self._changed = threading.Event()
        self._is_replaced = False
        self._sessions = HeldSessions(self._changed.set)
        self._logins = SharedLogins(self._changed.set)

    def serve(self) -> None:
        """Returns when it is no longer needed, or when another build is to take over."""
        handlers = {**self._sessions.handlers, **self._logins.handlers, "quit": self._give_way}
        with self._sessions.restoring():
            server = ControlServer(background.ROLE, handlers, background.build(), self._changed.set)
        server.has_had_request.wait(_FIRST_REQUEST_SECONDS)
        while not (self._is_replaced or server.close_if(self._holds_nothing)):
            self._changed.wait()
            self._changed.clear()
        server.close()

    def _holds_nothing(self) -> bool:
        return self._sessions.is_empty() and self._logins.is_empty()

    def _give_way(self, channel: Channel, _: Message) -> None:
        """Has this process exit. The channel stays open, so its closing tells when it has."""
        self._is_replaced = True
        self._changed.set()
        channel.receive()
