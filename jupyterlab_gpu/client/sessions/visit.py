"""One command's one login to a site, made when it is first needed."""

from .. import ssh
from ..sites.request import Login
from ..ssh.connection import Connection
from .cluster import Cluster
from .events import LoggingIn, Said, View


class Visit:
    def __init__(self, login: Login, view: View) -> None:
        self.login = login
        self._view = view
        self._connection: Connection | None = None
        self._cluster: Cluster | None = None

    def cluster(self) -> Cluster:
        if self._cluster is None:
            if self.login.host:
                self._view.show(LoggingIn(self.login.host))
            self._connection = ssh.log_in(self.login, lambda text: self._view.show(Said(text)))
            self._cluster = Cluster(self._connection, self.login)
        return self._cluster

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()
