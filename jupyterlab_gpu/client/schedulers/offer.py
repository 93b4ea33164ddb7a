"""What a cluster has, in the terms in which one asks for it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Offer:
    """GPUs of one kind in one partition or queue."""

    kind: str
    place: str | None
    free: int
    total: int
    per_node: int
    time_limit: int | None  # seconds; None for no limit
    #: The settings that ask for one, by their keys in the config file.
    settings: tuple[tuple[str, str], ...]
    is_default_place: bool = False
    whole_nodes: bool = False  # a job gets, and pays for, all of a node


def added_up(of_nodes: Iterable[Offer]) -> list[Offer]:
    """Those that are asked for in the same way become one."""
    sums: dict[object, Offer] = {}
    for offer in of_nodes:
        if so_far := sums.get(offer.settings):
            offer = replace(
                so_far,
                free=so_far.free + offer.free,
                total=so_far.total + offer.total,
                per_node=max(so_far.per_node, offer.per_node),
            )
        sums[offer.settings] = offer
    return sorted(sums.values(), key=lambda offer: (offer.kind.lower(), offer.place or ""))


def as_spelt(kind: str, names: Iterable[str]) -> str:
    """The cluster's own spelling of `kind`, if only its case differs."""
    known = set(names)
    alike = [name for name in known if name.lower() == kind.lower()]
    return alike[0] if len(alike) == 1 and kind not in known else kind
