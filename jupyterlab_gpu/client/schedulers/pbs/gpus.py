"""Counts the GPUs that each of PBS's queues can give."""

from collections.abc import Iterator

from ..gpu_pools import GpuPool
from .cluster import Cluster, Queue


def pools_of(cluster: Cluster, queue: Queue) -> Iterator[GpuPool]:
    """One for each node. A routing queue has the nodes of the queues that it routes to."""
    seen = set()
    for runs_in in sorted(cluster.destinations(queue), key=_time_limit, reverse=True):
        limit = min(_time_limit(queue), _time_limit(runs_in))
        for node in (each for each in cluster.nodes_of(runs_in) if id(each) not in seen):
            seen.add(id(node))
            gpus, settings = node.total("ngpus"), [("partition", queue.name), ("gpus", "1")]
            settings += [("constraint", "=".join(node.model))] if node.model else []
            is_usable = runs_in.says("started") and node.free("ncpus")
            yield GpuPool(
                kind=node.model[1] if node.model else "gpu",
                place=queue.name,
                free=node.free("ngpus") if is_usable else 0,
                total=gpus,
                per_node=gpus,
                time_limit=None if limit == float("inf") else int(limit),
                settings=tuple(settings),
                is_default_place=queue.is_default,
                whole_nodes=node.is_given_whole or runs_in.gives_whole_nodes,
                cpus_each=node.total("ncpus") // gpus or None,
                memory_each=node.total("mem") // gpus or None,
            )


def _time_limit(queue: Queue) -> float:
    return queue.bound("max", "walltime") or float("inf")
