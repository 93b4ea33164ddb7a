"""The GPUs that a cluster has, grouped by how one asks for them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class GpuPool:
    """GPUs of one kind in one partition or queue."""

    kind: str
    place: str | None  # the partition or queue
    free: int
    total: int
    #: None where the scheduler does not count the GPUs. `free` and `total` are then of nodes.
    per_node: int | None
    time_limit: int | None  # seconds; None for no limit
    #: The settings that ask for one, by their keys in the config file.
    settings: tuple[tuple[str, str], ...]
    is_default_place: bool = False
    whole_nodes: bool = False  # a job gets, and pays for, all of a node
    #: A GPU's share of its node's cores and mebibytes, on the node where that is least.
    cpus_each: int | None = None
    memory_each: int | None = None


def merge_pools(of_nodes: Iterable[GpuPool]) -> list[GpuPool]:
    """Merges the pools of single nodes, where they are asked for in the same way."""
    sums: dict[object, GpuPool] = {}
    for pool in of_nodes:
        if so_far := sums.get(pool.settings):
            pool = replace(
                so_far,
                free=so_far.free + pool.free,
                total=so_far.total + pool.total,
                per_node=max(so_far.per_node or 0, pool.per_node or 0) or None,
                cpus_each=min(so_far.cpus_each or 0, pool.cpus_each or 0) or None,
                memory_each=min(so_far.memory_each or 0, pool.memory_each or 0) or None,
            )
        sums[pool.settings] = pool
    return sorted(sums.values(), key=lambda pool: (pool.kind.lower(), pool.place or ""))


#: For each GPU: a core beside the kernel's own to load data, and room for a framework.
LEAST_CORES, LEAST_MEBIBYTES = 2, 4096


def would_starve_gpus(gpus: int, cpus: int, mebibytes: int | None) -> bool:
    return cpus < LEAST_CORES * gpus or (
        mebibytes is not None and mebibytes < LEAST_MEBIBYTES * gpus
    )


def whole_node_warning(partition: str) -> str:
    return (
        f"The partition {partition} is not shared: you are billed for every GPU in the node, "
        "however few you ask for."
    )


def uncounted_warning(why: str, left_out: str) -> str:
    """`why` says that the scheduler counts no GPUs."""
    return (
        f"{why}, so the job does not ask for {left_out}. It gets whatever cards its node has, "
        "and no GPU if that has none."
    )


def match_case(kind: str, names: Iterable[str]) -> str:
    """The cluster's own spelling of `kind`, if only its case differs."""
    known = set(names)
    alike = [name for name in known if name.lower() == kind.lower()]
    return alike[0] if len(alike) == 1 and kind not in known else kind
