"""Says what GPUs a PBS cluster has, and how to ask for them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...errors import Failure, bad_input, one_of
from ..asking import Ask, Command
from ..gpu_pools import GpuPool, added_up, match_case
from ..inventory import Fitted, Inventory, Refusal, Trap
from ..options import Option
from ..resources import Gpus, Resources
from . import admission
from .admission import Demand, in_flags
from .cluster import Node, read_cluster, read_gpu_nodes
from .gpus import pools_of
from .traps import traps_of_queue, traps_of_server

# It selects no job, and fails if the site has not made the resource.
_TRY_NGPUS = ("qselect", "-N", "gpunb", "-l", "ngpus.lt.0")
_UNCOUNTED = (
    "PBS counts no GPUs here, so the job does not ask for one. It gets whatever cards its node "
    "has, and no GPU if that has none."
)


class PbsInventory(Inventory):
    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Puts a GPU's type in the site's own words, or asks for no ngpus where it has none."""
        gpus = resources.gpus
        if not (gpus and gpus.number):
            return Fitted(resources)
        if gpus.kind:
            label = _label_for(gpus.kind, read_gpu_nodes(ask))
            constraint = ",".join(filter(None, [resources.constraint, label]))
            return Fitted(replace(resources, gpus=Gpus(None, gpus.number), constraint=constraint))
        if gpus.number == 1 and not _counts_gpus(ask):
            return Fitted(replace(resources, gpus=None), (_UNCOUNTED,))
        return Fitted(resources)

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        cluster = read_cluster(ask)
        queues = (queue for queue in cluster.queues.values() if queue.is_open)
        return added_up(pool for queue in queues for pool in pools_of(cluster, queue))

    def uncounted_places(self, ask: Ask, arguments: Command = ()) -> list[str]:
        queues = [] if _counts_gpus(ask) else read_cluster(ask).queues.values()
        return [queue.name for queue in queues if queue.is_open]

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        pools, lines = [], []
        with suppress(Failure):  # which must not hide the rejection that this adds to
            pools = self.gpu_pools(ask)
        for pool in pools:
            model = dict(pool.settings).get("constraint")
            facts = [f"--gpus up to {f'{pool.kind}:' if model else ''}{pool.per_node}"]
            facts += [in_flags("walltime", pool.time_limit)] if pool.time_limit else []
            lines.append(f"--partition {pool.place}: {', '.join(facts)}")
        return "\n".join(sorted(lines))

    def broken_rule(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        with suppress(Failure):
            return self.refusal(resources, user, ask)
        return None

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        return admission.refusal(read_cluster(ask), Demand.of(resources), user, ask)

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
        cluster, demand = read_cluster(ask), Demand.of(resources)
        queue = cluster.queue(demand.queue)
        if queue is None:
            return []
        return [*traps_of_queue(cluster, queue, demand), *traps_of_server(queue)]


def _counts_gpus(ask: Ask) -> bool:
    return "Unknown resource" not in ask(_TRY_NGPUS).text


def _label_for(kind: str, nodes: list[Node]) -> str:
    """The chunk resource that asks for that type, such as `gpu_model=a100`."""
    names = {
        value: name
        for node in nodes
        for name, values in node.resources.items()
        if re.search("gpu|accel", name, re.I) or (node.model and node.model[0] == name)
        for value in values.split(",")
        if not value.isdecimal()
    }
    if (spelt := match_case(kind, names)) in names:
        return f"{names[spelt]}={spelt}"
    known = sorted({node.model[1] for node in nodes if node.model})
    by_site = "If the site's guide names a resource for it, give that to --constraint."
    raise bad_input(
        f"No node of this PBS cluster says that it has the GPU {kind}.",
        advice=f"Give the type {one_of(known)}." if known else f"Leave the type out. {by_site}",
    )
