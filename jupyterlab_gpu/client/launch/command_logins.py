"""The logins of one command, which prompts only once for each."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ..errors import Failure
from ..remote.caller import Caller
from ..remote.login_node import LoginNode
from ..remote.site_login import SiteLogin
from ..sites.request import LoginSettings


class CommandLogins:
    """Keeps each login that was made to look for sessions open, for the verb to borrow."""

    def __init__(self, new_caller: Callable[[], Caller]) -> None:
        self._new_caller = new_caller
        self._made: dict[LoginSettings, SiteLogin | Failure] = {}
        self._open = ExitStack()

    def site_login(self, login: LoginSettings) -> SiteLogin:
        made = self._made.get(replace(login, flags=()))
        if isinstance(made, Failure):
            return _FailedLogin(login, self._new_caller(), made)
        return SiteLogin(login, self._new_caller(), lender=made)

    def log_in(self, login: LoginSettings) -> LoginNode:
        site_login, key = self.site_login(login), replace(login, flags=())
        self._made.setdefault(key, self._open.enter_context(site_login))
        try:
            return site_login.login_node()
        except Failure as failure:
            self._made[key] = failure
            raise

    def close(self) -> None:
        self._open.close()


class _FailedLogin(SiteLogin):
    """Repeats a login's failure in the verb, which may have its own way to report that."""

    def __init__(self, login: LoginSettings, caller: Caller, failure: Failure) -> None:
        super().__init__(login, caller)
        self._failure = failure

    def login_node(self) -> LoginNode:
        raise self._failure
