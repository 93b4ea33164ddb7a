"""The background process's logins. The sessions of one destination share one."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ..remote.caller import Caller
from ..remote.site_login import SiteLogin
from ..sites.request import LoginSettings

_Destination = tuple[str | None, ...]


class SiteLogins:
    def __init__(self) -> None:
        self._lenders: dict[_Destination, SiteLogin] = {}
        self._users: Counter[_Destination] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, login: LoginSettings, caller: Caller) -> Iterator[SiteLogin]:
        """Lends the destination's login, which ends with the last session that has borrowed it."""
        key = login.host, login.user, login.ssh
        with self._lock:
            lender = self._lenders.setdefault(key, SiteLogin(login, caller))
            self._users[key] += 1
        try:
            yield SiteLogin(login, caller, lender)
        finally:
            with self._lock:
                self._users[key] -= 1
                if is_last := not self._users[key]:
                    del self._lenders[key]
            if is_last:
                lender.log_out()
