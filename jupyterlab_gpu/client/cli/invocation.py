"""What one run of the command shares between its verb and its error handler."""

from functools import cached_property
from typing import TYPE_CHECKING

from ..signals import Signals

if TYPE_CHECKING:
    from ..sessions.visit import Visit
    from ..sites.request import Login
    from .display import Display


class Invocation:
    """Reads two flags ahead of the parser, because the parser's own errors must honour them."""

    def __init__(self, arguments: list[str]) -> None:
        arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
        self.verbose = "-v" in arguments or "--verbose" in arguments
        self.json = "--json" in arguments
        self.signals = Signals()
        self._verb = arguments[0] if arguments else ""
        self._dry_run = "--dry-run" in arguments

    @cached_property
    def view(self) -> "Display":
        from .display import Display, JsonEvents  # not for --help

        if self._verb == "submit" and self.json and not self._dry_run:
            return JsonEvents()
        if self._verb not in ("connect", "attach") or self._dry_run:
            return Display(progress_on_stdout=False)
        return JsonEvents() if self.json else Display(progress_on_stdout=True)

    def visit(self, login: "Login") -> "Visit":
        from ..sessions.visit import Visit

        return Visit(login, self.view, self.signals)
