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
    per_node: int
    time_limit: int | None  # seconds; None for no limit
    #: The settings that ask for one, by their keys in the config file.
    settings: tuple[tuple[str, str], ...]
    is_default_place: bool = False
    whole_nodes: bool = False  # a job gets, and pays for, all of a node


def added_up(of_nodes: Iterable[GpuPool]) -> list[GpuPool]:
    """Merges the pools of single nodes, where they are asked for in the same way."""
    sums: dict[object, GpuPool] = {}
    for pool in of_nodes:
        if so_far := sums.get(pool.settings):
            pool = replace(
                so_far,
                free=so_far.free + pool.free,
                total=so_far.total + pool.total,
                per_node=max(so_far.per_node, pool.per_node),
            )
        sums[pool.settings] = pool
    return sorted(sums.values(), key=lambda pool: (pool.kind.lower(), pool.place or ""))


def match_case(kind: str, names: Iterable[str]) -> str:
    """The cluster's own spelling of `kind`, if only its case differs."""
    known = set(names)
    alike = [name for name in known if name.lower() == kind.lower()]
    return alike[0] if len(alike) == 1 and kind not in known else kind
