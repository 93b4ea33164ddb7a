"""What a site has, found by looking."""

import re
from dataclasses import dataclass

from ..errors import Failure
from ..schedulers.offer import Offer
from ..schedulers.scheduler import Scheduler
from ..sessions.cluster import Cluster
from ..sessions.look import look, read_offers
from ..sessions.plan import check_scheduler, scheduler_of
from ..sites.request import Request


def fits_sidebar(lab_version: str) -> bool:
    return bool(re.match(r"[4-9]\.|\d\d", lab_version))


@dataclass(frozen=True)
class Found:
    """An environment with Jupyter, or at least a kernel."""

    kind: str  # `modules`, `conda` or `venv`; `path` needs nothing; `private` is install's
    place: str
    version: str  # JupyterLab's, or `classic`, or `kernel`

    @property
    def fits_sidebar(self) -> bool:
        return fits_sidebar(self.version)

    @property
    def holds(self) -> str:
        words = {"classic": "the classic notebook", "kernel": "a kernel, and no server"}
        return words.get(self.version, f"JupyterLab {self.version}")


@dataclass(frozen=True)
class Discovery:
    scheduler: Scheduler
    offers: list[Offer]
    accounts: list[str]
    #: The accounts that a partition admits, where it does not admit all.
    admitted: dict[str, list[str]]
    environments: list[Found]


def discover(cluster: Cluster, request: Request) -> Discovery:
    scheduler = scheduler_of(request, lambda: cluster)
    check_scheduler(scheduler, cluster)
    try:
        offers = read_offers(cluster, scheduler.name, request.python)
    except Failure:
        if scheduler.name != "none" or not cluster.has_payload:
            raise
        offers = []  # a server with no GPU can still run a notebook
    return Discovery(
        scheduler,
        offers,
        scheduler.accounts(cluster.user, cluster.ask),
        scheduler.admitted_accounts(cluster.ask),
        [Found(*row) for row in look(cluster, "environments") if len(row) == 3],
    )
