"""This computer's link to a ready session: the route, the local port, and the watch on both."""

from ..errors import Failure
from ..tunnel.heartbeat import wait_until_lost
from ..tunnel.listener import Listener
from ..tunnel.routes import find_route
from .cluster import Cluster
from .events import Ready
from .session import Session


class Attachment:
    def __init__(self, cluster: Cluster, session: Session, listener: Listener) -> None:
        self._session = session
        self._facts = session.record.ready or {}
        self._token, key = cluster.credentials(session.id)
        if not (self._token and key):
            raise Failure("The session ended just now.", advice="Run the same command again.")
        hosts, port = self._facts["gateway_hosts"], self._facts["gateway_port"]
        self._route, self._control = find_route(cluster.connection, hosts, port, key)
        self._port = listener.port
        listener.serve(self._route)

    def ready(self) -> Ready:
        session, record, facts = self._session, self._session.record, self._facts
        port, limit = self._port, facts["time_limit"]
        # Less the time since the job started, which the record has by the node's clock.
        ran = max(0, record.read_at - (record.started or facts)["at"])
        return Ready(
            session=session.id,
            job_id=session.job_id,
            node=session.node,
            route=self._route.name,
            url=f"http://127.0.0.1:{port}/{session.id}/{facts['front_page']}?token={self._token}",
            local_port=port,
            jupyter_port=facts["jupyter_port"],
            cuda_visible_devices=facts["cuda_visible_devices"],
            gpus=record.request.get("gpus") or record.request.get("gres"),
            time_limit=limit,
            time_left=limit and limit - ran,
        )

    def wait_until_lost(self) -> None:
        """Return when the gateway can no longer be reached."""
        while True:
            wait_until_lost(self._control)
            self._control.close()
            try:
                self._control = self._route.open_control()
            except OSError:
                return

    def close(self) -> None:
        self._control.close()
