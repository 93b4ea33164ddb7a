"""SSH inside this process, for Windows and for machines with no ssh."""

import logging

from ..connection import Access, Connection, Echo
from ..destination import resolve
from .authentication import Keys
from .connection import Paramiko
from .login import log_in

# It logs a traceback for each failure that it also raises.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)


class ParamikoAccess(Access):
    def __init__(self, host: str, user: str | None) -> None:
        self._hops = resolve(host, user).hops()
        self._keys = Keys()

    def log_in(self, echo: Echo | None) -> Connection:
        return Paramiko(log_in(self._hops, self._keys, echo), self._hops[-1], self._keys)

    def is_reachable(self) -> bool:
        return self._hops[0].takes_connections()
