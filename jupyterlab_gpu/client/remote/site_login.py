"""A command's login to a site, which is made when it is first needed."""

import threading
from collections.abc import Callable
from typing import TypeVar

from .. import ssh
from ..schedulers import queueing
from ..schedulers.asking import Command
from ..sites.request import LoginSettings
from ..ssh.connection import Access, Connection
from ..threads import warm_up
from . import payload
from .caller import Caller
from .connection_keeper import ConnectionKeeper
from .login_node import LoginNode

T = TypeVar("T")


class SiteLogin:
    """Logs in on demand. As a context manager, it closes the connection at the end."""

    def __init__(
        self, login: LoginSettings, caller: Caller, lender: "SiteLogin | None" = None
    ) -> None:
        self.login = login
        self.caller = caller
        #: Slow calls that will be needed later, and can be made while the login is under way.
        self.warm_ups: list[Callable[[], object]] = [queueing, payload.digest]
        #: Questions that will be asked, and that can travel with the survey to save a round trip.
        self.early_questions: list[Command] = []
        self._lender = lender
        self._connecting = threading.RLock()
        self._way_in: Access | None = None
        self._keeper: ConnectionKeeper | None = None
        self._node: LoginNode | None = None

    def login_node(self) -> LoginNode:
        """The login node. The first call logs in, and surveys it."""
        self._node = self._node or LoginNode(
            (self._lender or self)._connect(self.caller),
            self.caller,
            self.login,
            self.early_questions,
        )
        return self._node

    def use_connection(self, work: Callable[[Connection], T]) -> T:
        """As `ConnectionKeeper.use`, for work that needs no survey. The first call logs in."""
        return (self._lender or self)._connect(self.caller).use(work, self.caller)

    def share(self, caller: Caller) -> "SiteLogin":
        """The same login for another thread, which may use it until this one is closed."""
        return SiteLogin(self.login, caller, lender=self._lender or self)

    def take_up(self, address: str | None) -> None:
        """Offers it another process's connection, for when it has none that answers."""
        holder = self._lender or self
        if address and not (holder._keeper and holder._keeper.connection.address == address):
            holder._access().take_up(address)

    def log_out(self) -> None:
        """Closes it. A shared login then ends as soon as no other command is using it."""
        if self._keeper:
            self._keeper.connection.end_after_use()
            self._keeper.close()

    def _access(self) -> Access:
        with self._connecting:
            self._way_in = self._way_in or ssh.access_to(self.login)
            return self._way_in

    def _connect(self, caller: Caller) -> ConnectionKeeper:
        with self._connecting:
            if self._keeper is None:
                access = self._access()  # first, or two threads may import cryptography
                warm_up(*self.warm_ups)
                self._keeper = ConnectionKeeper(self.login.host, access, caller)
            return self._keeper

    def __enter__(self) -> "SiteLogin":
        return self

    def __exit__(self, *_: object) -> None:
        if self._keeper:
            self._keeper.close()
