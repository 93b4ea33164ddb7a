"""Serves other commands' requests of an attached session. control/attachments.py makes them."""

import threading
from dataclasses import asdict
from typing import Protocol

from ..cancellation import Detached
from ..control import attachments
from ..control.channel import Channel, Message
from ..control.server import ControlServer
from ..errors import Failure
from ..events import Notice, Ready
from ..remote.caller import Caller
from ..sessions.session import Session
from ..sites.request import Forward, LoginSettings
from ..state import ssh_hosts
from .forwards import Forwards
from .redirect_page import RedirectPage
from .session_tunnel import SessionTunnel

_DETACH_SECONDS = 60


class Served(Protocol):
    """A job that is ready, and to which this process has a tunnel."""

    session: Session
    forwards: Forwards

    @property
    def tunnel(self) -> SessionTunnel: ...

    @property
    def is_between_jobs(self) -> bool: ...

    def describe(self) -> Ready | None:
        """None if it has no Jupyter."""


class SessionControl:
    def __init__(self, login: LoginSettings, caller: Caller, in_background: bool = False) -> None:
        #: Once the session is ready.
        self.served: Served | None = None
        self._login = login
        self._caller = caller
        self._in_background = in_background
        self._server: ControlServer | None = None
        self._session_id = ""
        self._name: str | None = None
        self._page: RedirectPage | None = None
        self._closed = threading.Event()

    def publish(self, session_id: str, name: str | None) -> None:
        """Lets other commands find the session. Only the first call counts."""
        if self._session_id:
            return
        self._session_id, self._name, self._page = session_id, name, RedirectPage(session_id)
        handlers = {
            "status": self._status,
            "page": self._give_page,
            "forward": self._forward,
            "stream": self._stream,
            "detach": self._detach,
        }
        try:
            self._server = ControlServer(attachments.ROLE, handlers)
        except (Failure, OSError) as error:
            text = f"Other gpunb commands will not see that this one is attached. {error}"
            self._caller.view.show(Notice(text, warning=True))

    @property
    def phase(self) -> str:
        if self._caller.needs_login:
            return attachments.NEEDS_LOGIN
        if not self.served or self.served.is_between_jobs:
            return attachments.WAITING
        return attachments.SERVING if self.served.tunnel.link.alive else attachments.RECONNECTING

    def redirect_page(self) -> str:
        """An address with no token in it that opens the session. Raises OSError."""
        ready = self._ready_job().describe()
        assert ready
        assert self._page
        return self._page.write(ready.url)

    def close(self) -> None:
        if self._server:
            self._server.close()
        if self._page:
            self._page.close()
        ssh_hosts.forget(self._session_id)
        self._closed.set()

    def _ready_job(self) -> Served:
        if self.phase == attachments.NEEDS_LOGIN:
            raise Failure(
                f"The login to {self._login.host} was lost, and gpunb cannot make another unaided.",
                advice=f"Log in again from a terminal: gpunb open {self._session_id}",
            )
        if not self.served or self.served.is_between_jobs:
            raise attachments.NotNow(
                f"{self._session_id} is waiting for its job to start.",
                advice="Try again once it is ready. 'gpunb list' says why it waits.",
            )
        return self.served

    def _status(self, channel: Channel, _: Message) -> None:
        ready = self.served.describe() if self.served else None
        channel.reply(
            session=self._session_id,
            name=self._name,
            login=asdict(self._login),
            job_id=self.served.session.job_id if self.served else None,
            phase=self.phase,
            in_background=self._in_background,
            url=ready.url if ready else None,
        )

    def _give_page(self, channel: Channel, _: Message) -> None:
        try:
            address = self.redirect_page()
        except OSError as error:
            raise Failure(str(error), advice="Open the URL yourself.") from error
        channel.reply(address=address)

    def _forward(self, channel: Channel, request: Message) -> None:
        forwarded = self._ready_job().forwards.open(Forward(request["local"], request["port"]))
        channel.reply(**asdict(forwarded))

    def _stream(self, channel: Channel, request: Message) -> None:
        """After the reply, the channel's socket is a stream to a target of the job's gateway."""
        served = self._ready_job()
        if not served.session.record.has_target(request["target"]):
            raise Failure(
                f"The job of {self._session_id} does not offer that.",
                advice="It may have been started by an older gpunb. Start a new session.",
            )
        with served.tunnel.stream(request["target"], **request.get("details", {})) as opened:
            if not opened:
                raise attachments.NotNow(
                    f"gpunb cannot reach {self._session_id} just now.",
                    advice="Check your network, and try again.",
                )
            channel.reply()
            link, stream = opened
            with served.tunnel.depended_on():
                link.carry(stream, channel.socket)

    def _detach(self, channel: Channel, _: Message) -> None:
        self._caller.cancellation.request(Detached())
        if not self._closed.wait(_DETACH_SECONDS):
            raise Failure(
                f"The gpunb that is attached to {self._session_id} is waiting for your answer.",
                advice="Look at its terminal.",
            )
        channel.reply()
