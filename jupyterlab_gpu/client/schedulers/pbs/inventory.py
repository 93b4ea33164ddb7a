"""Says what GPUs a PBS cluster has, and how to ask for them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...errors import Failure
from ..asking import Ask, Command
from ..gpu_pools import GpuPool, merge_pools, uncounted_warning
from ..inventory import Fitted, Inventory, Refusal, Trap
from ..options import Option
from ..resources import Gpus, Resources
from . import admission
from .admission import Demand, in_flags
from .cluster import read_cluster
from .gpus import pools_of
from .traps import traps_of_queue, traps_of_server

# It selects no job, and fails if the site has not made the resource.
_TRY_NGPUS = ("qselect", "-N", "gpunb", "-l", "ngpus.lt.0")
_UNCOUNTED = uncounted_warning("PBS counts no GPUs here", "one")


class PbsInventory(Inventory):
    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Leaves out the usual one GPU where PBS counts none. It will refuse any other count."""
        if resources.gpus == Gpus(None, 1) and not _counts_gpus(ask):
            return Fitted(replace(resources, gpus=None), (_UNCOUNTED,))
        # PBS says itself that a job can never run, but not if nodes of another type would do.
        if resources.gpus and resources.gpus.kind and not directives:
            return Fitted(resources, _size_warnings(resources, ask))
        return Fitted(resources)

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        cluster = read_cluster(ask)
        queues = (queue for queue in cluster.queues.values() if queue.is_open)
        return merge_pools(pool for queue in queues for pool in pools_of(cluster, queue))

    def uncounted_places(self, ask: Ask, arguments: Command = ()) -> list[str]:
        queues = [] if _counts_gpus(ask) else read_cluster(ask).queues.values()
        return [queue.name for queue in queues if queue.is_open]

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        pools, lines = [], []
        with suppress(Failure):  # which must not hide the rejection that this adds to
            pools = self.gpu_pools(ask)
        for pool in pools:
            one = dict(pool.settings)["gpus"]
            facts = [f"--gpus up to {one.removesuffix('1')}{pool.per_node}"]
            facts += [in_flags("walltime", pool.time_limit)] if pool.time_limit else []
            lines.append(f"--partition {pool.place}: {', '.join(facts)}")
        return "\n".join(sorted(lines))

    def broken_rule(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        with suppress(Failure):
            return self.refusal(resources, user, ask)
        return None

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        cluster = read_cluster(ask)
        return admission.refusal(cluster, Demand.of(resources, cluster), user, ask)

    def ways_to_ask(
        self, pool: GpuPool, resources: Resources, user: str, ask: Ask
    ) -> list[Resources]:
        """With a GPU's share of its node, then less. A chunk has one core unless it says more."""
        if pool.whole_nodes or not (pool.cpus_each and pool.memory_each):
            return [resources]
        shares = ((pool.cpus_each // part, pool.memory_each // part // 1024) for part in (1, 2, 4))
        return [
            *(replace(resources, cpus=max(1, c), mem=gib * 1024 or None) for c, gib in shares),
            resources,
        ]

    def traps(self, resources: Resources, user: str, ask: Ask) -> list[Trap]:
        cluster = read_cluster(ask)
        demand = Demand.of(resources, cluster)
        queue = cluster.queue(demand.queue)
        if queue is None:
            return []
        return [*traps_of_queue(cluster, queue, demand), *traps_of_server(queue)]


def _size_warnings(resources: Resources, ask: Ask) -> tuple[str, ...]:
    with suppress(Failure):  # a session that runs can be joined while PBS is down
        cluster = read_cluster(ask)
        demand = Demand.of(resources, cluster)
        queue = cluster.queue(demand.queue)
        if queue and (found := admission.refusal_by_nodes(cluster, queue, demand)):
            return (f"{found.reason} The job may never start.",)
    return ()


def _counts_gpus(ask: Ask) -> bool:
    return "Unknown resource" not in ask(_TRY_NGPUS).text
