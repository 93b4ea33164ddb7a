"""Counts the GPUs that each of PBS's queues can give, and finds a site's words for a type."""

import re
from collections.abc import Iterator

from ...errors import bad_input, one_of
from ..gpu_pools import GpuPool, match_case
from ..resources import Gpus
from .cluster import Cluster, Label, Node, QueueRules


def label_of_type(gpus: Gpus | None, nodes: list[Node]) -> Label | None:
    """What asks for the type in --gpus, if that has one. Refuses a type that no node has."""
    if not (gpus and gpus.kind and gpus.number):
        return None
    names = {
        value: name
        for node in nodes
        for name, values in node.resources.items()
        if re.search("gpu|^acc", name, re.I)
        for value in values.split(",")
        if name != "ngpus"
    }
    if (spelt := match_case(gpus.kind, names)) in names:
        return names[spelt], spelt
    known = sorted({node.model[1] for node in nodes if node.model})
    by_site = "If the site's guide names a resource for it, give that to --constraint."
    raise bad_input(
        f"No node of this PBS cluster says that it has the GPU {gpus.kind}.",
        advice=f"Give the type {one_of(known)}." if known else f"Leave the type out. {by_site}",
    )


def pools_of(cluster: Cluster, queue: QueueRules) -> Iterator[GpuPool]:
    """One for each node. A routing queue has the nodes of the queues that it routes to."""
    seen = set()
    for runs_in in sorted(cluster.destinations(queue), key=_time_limit, reverse=True):
        limit = min(_time_limit(queue), _time_limit(runs_in))
        for node in (each for each in cluster.nodes_of(runs_in) if id(each) not in seen):
            seen.add(id(node))
            gpus, kind = node.total("ngpus"), node.model and node.model[1]
            is_usable = runs_in.is_on("started") and node.free("ncpus")
            yield GpuPool(
                kind=kind or "gpu",
                place=queue.name,
                free=node.free("ngpus") if is_usable else 0,
                total=gpus,
                per_node=gpus,
                time_limit=None if limit == float("inf") else int(limit),
                settings=(("partition", queue.name), ("gpus", f"{kind}:1" if kind else "1")),
                is_default_place=queue.is_default,
                whole_nodes=node.is_given_whole or runs_in.gives_whole_nodes,
                cpus_each=node.total("ncpus") // gpus or None,
                memory_each=node.total("mem") // gpus or None,
            )


def _time_limit(queue: QueueRules) -> float:
    return queue.bound("max", "walltime") or float("inf")
