"""One command's one login to a site, made when it is first needed."""

from ..background import in_background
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
        self._line: Line | None = None
        self._cluster: Cluster | None = None

    def cluster(self) -> Cluster:
        if self._cluster is None:
            in_background(payload.digest)  # while ssh logs in
            self._line = self._line or Line(self.login, self.view, self.signals)
            self._cluster = Cluster(self._line, self.login)
        return self._cluster

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, *_: object) -> None:
        if self._line:
            self._line.connection.close()
