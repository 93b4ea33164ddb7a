"""Opens the tunnel to a ready session, and opens it again whenever it is lost."""

import ssl
import time
from collections.abc import Callable

from ...record import files
from ..errors import Failure
from ..events import Notice
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..sessions.damage import damaged_file
from ..sessions.find import observe_one
from ..sessions.restart import what_next
from ..sessions.session import Session
from ..sessions.stop import await_end
from ..sessions.wait import suspended
from ..ssh.connection import Connection, Lost, Refused, Unreachable
from ..state import routes as remembered_routes
from ..tunnel.link import SLOWEST_PING_SECONDS, Link
from ..tunnel.routes import DIRECT, NODE_SSH, Gateway, Routes
from ..tunnel.tunnel import Tunnel

_EXPLAIN_AT_PAUSE, _LONGEST_PAUSE_SECONDS = 2, 30


class SessionTunnel(Tunnel):
    """A Tunnel that can find itself a new link, over the node's current connection."""

    def __init__(self, node: LoginNode, session: Session, route: str | None) -> None:
        """With no `route`, it takes whichever is open."""
        self._node = node
        self.depended_on = node.depended_on
        self._caller = node.caller
        self._wanted = route
        self._obstacle: Failure | None = None
        #: In words, if the job was suspended when the scheduler was last asked.
        self._suspension: str | None = None
        #: Is told whenever the job is found to be suspended.
        self.on_suspension: Callable[[], None] = lambda: None
        self.aim_at(session)
        super().__init__(self._first_link())
        self._caller.clear_loss()
        self._caller.has_tunnel = True

    def aim_at(self, session: Session) -> None:
        """Makes that job the one to which the next link leads."""
        record = session.record
        ready, (token, key) = record.ready, record.secrets
        if not (ready and token and key):
            raise Failure("The session ended just now.", advice="Run the same command again.")
        gateway = Gateway(ready.gateway_hosts, ready.gateway_port, key)
        try:
            self._routes = Routes(gateway, self._node.hop)
        except ssl.SSLError:
            raise damaged_file(self._node, record.id, files.KEY) from None
        self.token, self._record_id = token, record.id
        self._linked_over: Connection | None = None

    def reconnect(self) -> Session | None:
        """Returns None once a lost link works again, or the session once its job has ended."""
        old, pause, told = self.link, 0.0, None
        self._suspension = None
        cancellation = self._caller.cancellation
        if not old.closed_at:
            self._caller.report_loss()
        while True:
            with self.link_in_doubt():
                self._node.reconnect()
                if self._relink(old, look_elsewhere=pause > 0 and not self._suspension):
                    return None
            if ended := self.session_if_ended():
                return ended
            if self._suspension and self._suspension != told:
                told = self._suspension
                self.on_suspension()
                self._caller.report_loss()
                self._caller.view.show(Notice(f"{told} Waiting for it to resume.", warning=True))
            if pause:  # a scheduler may need a moment to notice that its job has gone
                self._caller.report_loss()
            if pause == _EXPLAIN_AT_PAUSE and self._obstacle and not self._suspension:
                self._caller.report_obstacle(self._obstacle)
            pause = min(max(2 * pause, 1), _LONGEST_PAUSE_SECONDS)
            deadline = time.monotonic() + pause
            if old.revives(pause, cancellation):
                return None
            cancellation.sleep(deadline - time.monotonic())

    def session_if_ended(self) -> Session | None:
        """Asks the cluster whether the job has ended, and returns it only if so."""
        try:
            record = self._node.read(self._record_id)
            if record.ended and record.ended.reason == "renewed":
                return Session(record)  # the next job is ready, so nobody waits for the scheduler
            if not record.is_finishing:
                session = observe_one(self._node, record)
                self._suspension = suspended(session) if session.suspension else None
                if session.state is not State.ENDED:
                    return None
            session = await_end(self._node, record)
        except Refused:
            raise
        except Failure:  # a login node that cannot say has not said that it has ended
            return None
        return session if session.state is State.ENDED or session.record.ended else None

    def _use(self, link: Link) -> None:
        if self._caller.is_unattended:  # it may run on a battery for days
            link.ping_seconds = SLOWEST_PING_SECONDS
        super()._use(link)

    def _first_link(self) -> Link:
        """Opens it. If that fails because the job has ended or is suspended, the error says so."""
        try:
            return self._find_link()
        except Unreachable:
            raise
        except Failure:
            if ended := self.session_if_ended():
                raise Failure(ended.ending.message, advice=what_next(self._node, ended)) from None
            if self._suspension:
                raise Failure(self._suspension, advice="Try again once it has resumed.") from None
            raise

    def _relink(self, old: Link, look_elsewhere: bool) -> bool:
        """Tries the old link, then its route, then the other routes. Returns whether one works."""
        link = None
        if self._node.connection is self._linked_over:
            if old.revives(2, self._caller.cancellation):
                return True
            link = self._routes.relink(old.route)
        if link is None and (look_elsewhere or self._node.connection is not self._linked_over):
            try:
                link = self._find_link()
            except Refused:
                raise
            except Failure as failure:
                self._obstacle = failure
        if link:
            self.switch(link)
        return link is not None

    def _find_link(self) -> Link:
        """Opens a link by the first route that works, starting with the one that did last time."""
        host = self._node.login.host
        last = remembered_routes.remembered(host)
        names = sorted((DIRECT, NODE_SSH), key=lambda name: name != last)
        while True:
            connection = self._node.connection
            try:
                link = self._routes.find(connection, [self._wanted] if self._wanted else names)
            except Lost:
                self._node.reconnect()
                continue
            self._linked_over = connection
            if not self._wanted and link.route.name != names[0]:
                remembered_routes.remember(host, link.route.name)
            return link
