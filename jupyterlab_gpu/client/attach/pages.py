"""Keeps open pages informed of their session, and takes their requests to renew or forward.

src/session/ is the other end.
"""

import hmac
import socket
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

from ..errors import Failure
from ..sessions.next_job import NextJob
from ..sessions.session import Session
from ..sites.request import Forward, LoginSettings
from .forwards import Forwards
from .page_socket import PageSocket

SERVING, RECONNECTING, SUSPENDED = "serving", "reconnecting", "suspended"
WAITING, ENDED = "waiting", "ended"
#: A page that has lost its socket tries again within this time.
RETRY_SECONDS = 3


@dataclass(frozen=True)
class PageState:
    phase: str
    may_renew: bool
    commands: dict[str, str]
    next: NextJob | None = None
    ending: dict[str, str | None] | None = None
    #: The login is lost, and no terminal is there to ask for its password or code.
    needs_login: bool = False


def page_state(login: LoginSettings, session: Session, phase: str) -> PageState:
    commands = {verb: login.command_line(verb, session.id) for verb in ("attach", "renew")}
    commands["open"] = f"gpunb open {session.id}"  # this computer knows the session's login
    return PageState(phase, session.record.description.has_scheduler, commands)


class RenewalRequests(Protocol):
    """What pages can have done on the cluster. Each may raise a Failure."""

    def renew(self, now: bool) -> None: ...

    def cancel(self) -> None: ...


class Pages:
    """The pages at one port of this computer, whichever session they were opened for."""

    def __init__(self, why_ended: Callable[[str], str | None]) -> None:
        """`why_ended` gives the reason for another session's end, if it is known to have ended."""
        self.renewals: RenewalRequests | None = None
        self.forwards: Forwards | None = None
        self._why_ended = why_ended
        self._session_id = self._token = ""
        self._state: PageState | None = None
        self._sockets: set[PageSocket] = set()
        self._changed = threading.Condition()
        self._has_had_page = self._has_told_of_end = False

    @property
    def are_waiting(self) -> bool:
        """Whether the session is between two jobs."""
        return self._state is not None and self._state.phase == WAITING

    def belong_to(self, session_id: str, token: str, state: PageState) -> None:
        """Sets the session whose pages are told more than a reason. Others are sent away."""
        with self._changed:
            if token != self._token:
                self.close()
            self._session_id, self._token, self._state = session_id, token, state
            self.update()

    def update(self, **changes: Any) -> None:
        with self._changed:
            if self._state:
                self._state = replace(self._state, **changes)
                for page in self._sockets:
                    self._tell(page)

    def serve(self, browser: socket.socket, session_id: str) -> None:
        page = PageSocket(browser)
        messages = page.messages()
        try:
            hello = next(messages, None)
            if hello and self._admit(page, session_id, str(hello.get("token"))):
                for message in messages:
                    page.send("done", error=self._run(message))
            elif hello:
                is_replaced = session_id == self._session_id and self._token
                reason = "replaced" if is_replaced else self._why_ended(session_id)
                page.send("elsewhere", reason=reason)
        finally:
            with self._changed:
                self._sockets.discard(page)
            page.close()

    def await_a_page_hearing_the_end(self) -> None:
        """Waits a moment for a page that was here, and whose socket closed as a laptop slept."""
        with self._changed:
            if self._has_had_page:
                self._changed.wait_for(lambda: self._has_told_of_end, RETRY_SECONDS)

    def close(self) -> None:
        with self._changed:
            while self._sockets:
                self._sockets.pop().close()

    def _admit(self, page: PageSocket, session_id: str, token: str) -> bool:
        """Other people may share this computer, so a page must have the token."""
        with self._changed:
            is_ours = hmac.compare_digest(token.encode(errors="replace"), self._token.encode())
            if not (self._token and session_id == self._session_id and is_ours):
                return False
            self._has_had_page = True
            self._sockets.add(page)
            self._tell(page)
            return True

    def _tell(self, page: PageSocket) -> None:
        assert self._state
        forwards = [asdict(each) for each in self.forwards.all] if self.forwards else []
        page.send("state", forwards=forwards, **asdict(self._state))
        self._has_told_of_end = self._state.phase == ENDED
        self._changed.notify_all()

    def _run(self, message: dict[str, Any]) -> str | None:
        """Carries out a page's request, and returns what went wrong."""
        try:
            if message.get("type") == "forward":
                self._forward(message.get("port"))
            elif message.get("type") == "renew":
                self._renewals_if_connected().renew(message.get("now") is True)
            elif message.get("type") == "cancel":
                self._renewals_if_connected().cancel()
            else:
                return "This gpunb does not know that request. Upgrade it."
        except Failure as failure:
            return "\n".join(filter(None, [failure.what, failure.evidence, failure.advice]))
        return None

    def _forward(self, port: object) -> None:
        if type(port) is not int or not 0 < port < 65536:
            raise Failure("That is not the number of a port.", advice="Give one up to 65535.")
        if self.forwards is None:
            raise Failure("The job is not ready yet.", advice="Try again once it is.")
        self.forwards.open(Forward(port, port))

    def _renewals_if_connected(self) -> RenewalRequests:
        assert self._state
        if self.renewals is None or self._state.phase in (RECONNECTING, ENDED):
            advice = f"Try again later, or run: {self._state.commands['renew']}"
            raise Failure("gpunb cannot reach the cluster just now.", advice=advice)
        return self.renewals
