"""An attached command's login, as its other threads use it on behalf of pages."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ..cancellation import Cancellation
from ..errors import Failure
from ..events import Event
from ..remote.caller import Caller
from ..remote.login_node import LoginNode
from ..remote.site_login import SiteLogin
from ..sessions.find import whole_session
from ..state import ports

_RECHECK_SECONDS = 60


class _Unseen:
    def show(self, event: Event) -> None:
        pass


class SideLogin:
    """The command's login for its other threads, one at a time. It never prompts or logs in."""

    def __init__(self, share: Callable[[Caller], SiteLogin], main: Caller) -> None:
        caller = Caller(_Unseen(), main.prompter, Cancellation())
        caller.may_log_in = False
        self._site = share(caller)
        self._lock = threading.RLock()
        self._endings: dict[str, tuple[float, str | None]] = {}

    @contextmanager
    def node(self) -> Iterator[LoginNode]:
        with self._lock:
            yield self._site.login_node()

    def why_ended(self, session_id: str) -> str | None:
        """The reason, for a session that this computer has served and that has ended here."""
        if not ports.remembered(session_id):
            return None
        with suppress(Failure), self.node() as node:
            asked_at, reason = self._endings.get(session_id, (-_RECHECK_SECONDS, None))
            if reason is None and time.monotonic() - asked_at >= _RECHECK_SECONDS:
                session = whole_session(node, session_id)
                reason = session.ending.reason if session and not session.is_live else None
                self._endings[session_id] = (time.monotonic(), reason)
            return reason
        return None
