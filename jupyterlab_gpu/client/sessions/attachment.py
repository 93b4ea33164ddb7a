"""This computer's tunnel to a ready session, kept open for as long as the job lives."""

import time

from .. import hints
from ..errors import Failure
from ..schedulers.scheduler import State
from ..ssh.connection import Lost, Refused
from ..tunnel.link import Link
from ..tunnel.routes import DIRECT, NODE_SSH, Gateway, Routes
from ..tunnel.tunnel import Tunnel
from .cluster import Cluster
from .find import observe_one
from .session import Session
from .stop import await_end

_EXPLAIN_AT_PAUSE, _LONGEST_PAUSE_SECONDS = 2, 30


class Attachment:
    def __init__(self, cluster: Cluster, session: Session, route: str | None) -> None:
        """With no `route`, it takes whichever is open."""
        self._cluster = cluster
        self._line = cluster.line
        self._session = session
        self._wanted = route
        self.token, key = session.record.credentials
        if not (self.token and key):
            raise Failure("The session ended just now.", advice="Run the same command again.")
        facts = session.record.ready or {}
        gateway = Gateway(facts["gateway_hosts"], facts["gateway_port"], key)
        self._routes = Routes(gateway, cluster.hop)
        self.tunnel = Tunnel(self._find_link())
        self._line.clear_loss()
        self._line.carries_tunnel = True
        self._obstacle: Failure | None = None

    def mend(self) -> Session | None:
        """Return None once a lost link works again, or the session once it has ended."""
        old, pause = self.tunnel.link, 0.0
        if not old.closed_at:
            self._line.report_loss()
        while True:
            self._line.restore()
            if self._relink(old, look_elsewhere=pause > 0):
                return None
            if ended := self.if_ended():
                return ended
            if pause:  # a scheduler may need a moment to notice that its job has gone
                self._line.report_loss()
            if pause == _EXPLAIN_AT_PAUSE and self._obstacle:
                self._line.warn(self._obstacle)
            pause = min(max(2 * pause, 1), _LONGEST_PAUSE_SECONDS)
            deadline = time.monotonic() + pause
            if old.revives(pause):
                return None
            time.sleep(max(0, deadline - time.monotonic()))

    def if_ended(self) -> Session | None:
        try:
            record = self._cluster.read(self._session.id)
            if not record.finishing and observe_one(self._cluster, record).state is not State.ENDED:
                return None
            session = await_end(self._cluster, record)
        except Refused:
            raise
        except Failure:  # a login node that cannot say has not said that it has ended
            return None
        return session if session.state is State.ENDED or session.record.ended else None

    def close(self) -> None:
        self.tunnel.close()

    def _relink(self, old: Link, look_elsewhere: bool) -> bool:
        link = None
        if self._line.connection is self._linked_over:
            if old.revives(2):
                return True
            link = self._routes.relink(old.route)
        if link is None and (look_elsewhere or self._line.connection is not self._linked_over):
            try:
                link = self._find_link()
            except Refused:
                raise
            except Failure as failure:
                self._obstacle = failure
        if link:
            self.tunnel.switch(link)
        return link is not None

    def _find_link(self) -> Link:
        site = self._cluster.login.host
        last = hints.recall("routes", site)
        names = sorted((DIRECT, NODE_SSH), key=lambda name: name != last)
        while True:
            connection = self._line.connection
            try:
                link = self._routes.find(connection, [self._wanted] if self._wanted else names)
            except Lost:
                self._line.restore()
                continue
            self._linked_over = connection
            if not self._wanted and link.route.name != names[0]:
                hints.note("routes", site, link.route.name)
            return link
