"""The system's ssh: one login, then every command and stream over that master connection."""

from ...prompter import Prompter
from ..connection import SHARED_SECONDS, Access, Connection
from ..destination import Lookup
from . import sockets
from .askpass import has_askpass
from .connection import OpenSSH
from .master import Master, MasterStarter


class OpenSSHAccess(Access):
    def __init__(self, host: str, user: str | None, share_seconds: int) -> None:
        self._lookup = Lookup(host, user)
        self._user = user
        self._share_seconds = share_seconds
        self._newest = 0
        self._offered: str | None = None

    @property
    def _starter(self) -> MasterStarter:
        return MasterStarter(self._lookup.destination, self._user)

    def log_in(self, prompter: Prompter | None) -> Connection:
        master = self._starter.log_in(prompter, self._share_seconds)
        self._newest, self._offered = sockets.made_at(master.socket.path), None
        connection = OpenSSH(master, self._starter)
        if prompter:  # without one, the login is not made to submit a job
            connection.ask_about_forwarding_early()
        return connection

    def shared(self) -> Connection | None:
        destination = self._starter.destination
        ours = sockets.newest_shared(destination) if self._share_seconds else None
        users_own = destination.option("controlpath")
        # One that was offered during an outage may come back, and would save the user a code.
        newest, offered = self._newest, self._offered
        if offered and not sockets.is_listening(offered):
            offered = self._offered = None
        for path in dict.fromkeys(filter(None, [offered, ours, users_own])):
            if (made_at := sockets.made_at(path)) > (0 if path == offered else newest):
                self._newest = max(self._newest, made_at)
                is_own = path == users_own
                is_private = not is_own and sockets.is_private(path)
                master = Master(sockets.ControlSocket(path), private=is_private, users_own=is_own)
                connection = OpenSSH(master, self._starter)
                # Under MaxSessions 1, the user's own shell may hold their master's one session.
                if connection.answers(SHARED_SECONDS) and (not is_own or connection.has_room()):
                    self._offered = None
                    return connection
                connection.close()
        return None

    def take_up(self, address: str) -> None:
        self._offered = address

    def can_prompt_elsewhere(self) -> bool:
        return has_askpass()

    def is_reachable(self) -> bool:
        return self._lookup.hops()[0].takes_connections()
