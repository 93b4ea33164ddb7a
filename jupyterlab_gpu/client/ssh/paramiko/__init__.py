"""SSH inside this process, for Windows and for machines with no ssh."""

import logging

from ...prompter import Prompter
from ..connection import Access, Connection
from ..destination import Lookup
from .authentication import Keys
from .connection import Paramiko
from .login import log_in

# It logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class ParamikoAccess(Access):
    def __init__(self, host: str, user: str | None) -> None:
        self._lookup = Lookup(host, user)
        self._keys = Keys()

    def log_in(self, prompter: Prompter | None) -> Connection:
        hops = self._lookup.hops()
        return Paramiko(log_in(hops, self._keys, prompter), hops[-1], self._keys)

    def is_reachable(self) -> bool:
        return self._lookup.hops()[0].takes_connections()
