"""One command's one login to a site, made when it is first needed."""

from collections.abc import Callable

from .. import ssh
from ..background import warm_up
from ..signals import Signals
from ..sites.request import Login
from . import payload
from .cluster import Cluster
from .events import View
from .line import Line


class Visit:
    def __init__(self, login: Login, view: View, signals: Signals) -> None:
        self.login = login
        self.view = view
        self.signals = signals
        self.during_login: list[Callable[[], object]] = [payload.digest]
        self._line: Line | None = None
        self._cluster: Cluster | None = None

    def cluster(self) -> Cluster:
        if self._cluster is None:
            self._line = self._line or self._log_in()
            self._cluster = Cluster(self._line, self.login)
        return self._cluster

    def _log_in(self) -> Line:
        access = ssh.access_to(self.login)  # first, or two threads could import cryptography
        warm_up(*self.during_login)
        return Line(self.login.host, access, self.view, self.signals)

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, *_: object) -> None:
        if self._line:
            self._line.connection.close()
