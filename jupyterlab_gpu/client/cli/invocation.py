"""What one run of the command shares between its parser, its verb and its error handler."""

from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..cancellation import Cancellation
    from ..launch.command_logins import CommandLogins
    from ..remote.caller import Caller
    from ..remote.site_login import SiteLogin
    from ..sites.request import LoginSettings
    from .display import Display


class Invocation:
    """Makes the view, the cancellation and the login, each on demand to keep --help quick."""

    def __init__(self) -> None:
        # The parser sets these three.
        self.verbose = False
        self.json_events = False
        self.progress_on_stdout = False
        #: See `Caller.may_prompt`.
        self.may_prompt = True
        self._catches_signals = False

    @cached_property
    def view(self) -> "Display":
        from .display import Display, JsonEvents

        return JsonEvents() if self.json_events else Display(self.progress_on_stdout)

    @cached_property
    def cancellation(self) -> "Cancellation":
        from ..cancellation import Cancellation

        return Cancellation()

    def catch_signals(self) -> None:
        """Makes a signal cancel the work, not end the program: for a verb that must clean up."""
        from .signals import cancel_on_signals

        self._catches_signals = True
        cancel_on_signals(self.cancellation)

    @cached_property
    def logins(self) -> "CommandLogins":
        from ..launch.command_logins import CommandLogins

        return CommandLogins(self._new_caller)

    def site_login(self, login: "LoginSettings") -> "SiteLogin":
        return self.logins.site_login(login)

    def _new_caller(self) -> "Caller":
        from ..remote.caller import Caller
        from .prompts import TerminalPrompter

        caller = Caller(self.view, TerminalPrompter(self._ctrl_c_works), self.cancellation)
        caller.may_prompt = self.may_prompt
        return caller

    def _ctrl_c_works(self) -> bool:
        return self.cancellation.is_allowed or not self._catches_signals
