"""Finds what a site has, for `gpunb init`."""

import functools
import itertools
import re
from dataclasses import dataclass, replace

from ..errors import Failure
from ..launch.free_gpus import read_gpu_pools
from ..launch.plan import find_scheduler
from ..remote.inspection import FoundEnvironment, find_environments
from ..remote.login_node import LoginNode
from ..schedulers.asking import Ask, Command
from ..schedulers.gpu_pools import GpuPool
from ..schedulers.inventory import Refusal
from ..schedulers.resources import Resources
from ..schedulers.scheduler import Scheduler
from ..sites import settings
from ..sites.request import Request

# A doubt that several partitions share is likely the whole site's, and each trial is a call.
_DOUBTS_FOR_A_KIND = 3


@dataclass(frozen=True)
class Discovery:
    scheduler: Scheduler
    #: The user's `scheduler_args`, which may name the cluster that this describes.
    arguments: Command
    gpu_pools: list[GpuPool]
    #: Partitions that may have GPUs, though the scheduler counts none.
    uncounted_places: list[str]
    accounts: list[str]
    environments: list[FoundEnvironment]


@dataclass(frozen=True)
class Profile:
    """How this user can ask for one GPU of a pool."""

    pool: GpuPool
    resources: Resources
    doubt: Refusal | None = None


def discover(node: LoginNode, request: Request) -> Discovery:
    scheduler, ask = find_scheduler(request, node.survey), functools.cache(node.ask)
    arguments = request.resources.scheduler_args
    try:
        pools = read_gpu_pools(node, scheduler, request, ask)
    except Failure:
        if scheduler.has_queue or not node.has_payload:
            raise
        pools = []  # a server with no GPU can still run a notebook
    return Discovery(
        scheduler,
        arguments,
        pools,
        scheduler.uncounted_places(ask, arguments),
        scheduler.accounts(node.survey.user, ask, arguments),
        find_environments(node),
    )


def find_profiles(found: Discovery, account: str | None, user: str, ask: Ask) -> list[Profile]:
    """For each kind of GPU, the partition that admits the user and suits a notebook best."""
    ask = functools.cache(ask)
    ranked, best = sorted(found.gpu_pools, key=_rank), []
    for kind in dict.fromkeys(pool.kind for pool in ranked):
        tried = (_try_pool(pool, found, account, user, ask) for pool in ranked if pool.kind == kind)
        possible = []
        for profile in itertools.islice(filter(None, tried), _DOUBTS_FOR_A_KIND):
            possible.append(profile)
            if not profile.doubt:
                break
        best += sorted(possible, key=lambda each: bool(each.doubt))[:1]
    return sorted(best, key=lambda profile: (bool(profile.doubt), _rank(profile.pool)))


def _rank(pool: GpuPool) -> tuple[bool, bool, bool, int, float]:
    special = re.search(r"scav|preempt|debug|test|\bdev", pool.place or "", re.I)
    limit = pool.time_limit or float("inf")
    return (pool.whole_nodes, bool(special), not pool.is_default_place, -pool.total, -limit)


def _try_pool(
    pool: GpuPool, found: Discovery, account: str | None, user: str, ask: Ask
) -> Profile | None:
    """The first request that the scheduler admits, or else the first that it may admit later."""
    least = Resources(**{key: settings.ALL[key].parse(value) for key, value in pool.settings})
    least = replace(least, account=account, scheduler_args=found.arguments)
    doubtful = None
    for resources in found.scheduler.ways_to_ask(pool, least, user, ask):
        refusal = found.scheduler.refusal(resources, user, ask)
        if refusal is None:
            return Profile(pool, resources)
        if not refusal.is_certain:
            doubtful = doubtful or Profile(pool, resources, refusal)
    return doubtful
