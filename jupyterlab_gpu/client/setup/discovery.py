"""Finds what a site has, for `gpunb init`."""

from dataclasses import dataclass

from ..errors import Failure
from ..launch.free_gpus import read_gpu_pools
from ..launch.plan import find_scheduler
from ..remote.inspection import FoundEnvironment, find_environments
from ..remote.login_node import LoginNode
from ..schedulers.gpu_pools import GpuPool
from ..schedulers.scheduler import Scheduler
from ..sites.request import Request


@dataclass(frozen=True)
class Discovery:
    scheduler: Scheduler
    gpu_pools: list[GpuPool]
    accounts: list[str]
    #: The accounts that a partition admits, where it does not admit all.
    admitted: dict[str, list[str]]
    environments: list[FoundEnvironment]


def discover(node: LoginNode, request: Request) -> Discovery:
    scheduler = find_scheduler(request, node.survey)
    try:
        pools = read_gpu_pools(node, scheduler, request.python)
    except Failure:
        if scheduler.has_queue or not node.has_payload:
            raise
        pools = []  # a server with no GPU can still run a notebook
    return Discovery(
        scheduler,
        pools,
        scheduler.accounts(node.survey.user, node.ask),
        scheduler.admitted_accounts(node.ask),
        find_environments(node),
    )
