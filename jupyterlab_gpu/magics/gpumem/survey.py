"""Walks from every variable and from what IPython keeps, and gives each block one holder."""

import collections
import contextlib
import enum
import gc
import math
import time
import traceback
from typing import Any, Counter, Dict, Iterable, Iterator, List, NamedTuple

from . import arrays, leftovers
from .arrays import Block, Route
from .classes import inherits, loaded
from .walk import Reach, Walker


class Kind(enum.IntEnum):
    """What a root is. Of roots that reach a block alike, it counts for the first kind here."""

    MODEL = 0
    OPTIMIZER = 1
    VARIABLE = 2
    RESULT = 3
    TRACEBACK = 4


class Root(NamedTuple):
    """Somewhere that a walk began. It does not refer to the object."""

    name: str
    kind: Kind
    description: str
    object_id: int
    reach: Reach


class Holding(NamedTuple):
    """The memory on one device that counts for one root."""

    root: Root
    by_route: Counter[Route]
    sharers: Counter[str]  # the other variables that reach it, and how many bytes of it

    @property
    def size(self) -> int:
        return sum(self.by_route.values())


class Survey(NamedTuple):
    roots: List[Root]
    holdings: Dict[str, List[Holding]]  # by device, the largest first
    is_complete: bool


def take(shell: Any, seconds: float = math.inf) -> Survey:
    """Finds what holds each block, or as much as can be found in `seconds`.

    The result refers to none of the user's objects.
    """
    try:
        return _take(shell, seconds)
    except BaseException as error:
        # After Ctrl-C, the last traceback would hold all that the walk had met.
        traceback.clear_frames(error.__traceback__)
        raise


def _take(shell: Any, seconds: float) -> Survey:
    walker = Walker(leftovers.namespaces(shell), time.monotonic() + seconds)
    with _collector_paused(), arrays.without_overrides():
        starts = [(name, _kind_of(v), v) for name, v in leftovers.variables(shell).items()]
        starts += [(name, Kind.RESULT, value) for name, value in leftovers.results(shell)]
        starts.append(("the last traceback", Kind.TRACEBACK, leftovers.last_error(shell)))
        roots = []
        for name, kind, value in starts:
            reach = walker.reach(value)
            if reach:
                roots.append(Root(name, kind, arrays.describe(value), id(value), reach))
        return Survey(roots, _assign_blocks(roots), walker.is_complete)


def _kind_of(value: Any) -> Kind:
    if inherits(type(value), loaded("torch.nn", "Module")):
        return Kind.MODEL
    is_optimizer = inherits(type(value), loaded("torch.optim", "Optimizer"))
    return Kind.OPTIMIZER if is_optimizer else Kind.VARIABLE


def _assign_blocks(roots: List[Root]) -> Dict[str, List[Holding]]:
    """Gives each block to one root, and returns the holdings by device.

    A block counts for a variable before IPython, then by route, then by kind, then by size.
    """
    ranked = sorted(roots, key=lambda root: (root.kind, -sum(block.size for block in root.reach)))
    whole = _merge_overlaps({block for root in roots for block in root.reach})
    reached_by: Dict[Block, Dict[int, Route]] = collections.defaultdict(dict)
    for rank, root in enumerate(ranked):
        for block, route in root.reach.items():
            routes = reached_by[whole[block]]
            routes[rank] = min(route, routes.get(rank, route))

    by_device: Dict[str, Dict[int, Holding]] = collections.defaultdict(dict)
    for block, routes in reached_by.items():
        variables = [rank for rank in routes if ranked[rank].kind <= Kind.VARIABLE]
        first = min(variables or routes, key=routes.__getitem__)
        holdings = by_device[block.device]
        if first not in holdings:
            holdings[first] = Holding(ranked[first], collections.Counter(), collections.Counter())
        holdings[first].by_route[routes[first]] += block.size
        for rank in variables:
            if rank != first:
                holdings[first].sharers[ranked[rank].name] += block.size
    return {
        device: sorted(holdings.values(), key=lambda each: (-each.size, each.root.name))
        for device, holdings in by_device.items()
    }


def _merge_overlaps(blocks: Iterable[Block]) -> Dict[Block, Block]:
    """Maps each block to the range that it is part of, as DLPack lends parts of an allocation."""
    spans: List[Block] = []
    places = {}
    for block in sorted(blocks):
        last = spans[-1] if spans else block._replace(device="")
        # On Apple's GPUs the address is only a handle.
        extent = 1 if block.device.startswith("mps") else last.size
        if block.device == last.device and block.address < last.address + extent:
            spans[-1] = last._replace(
                size=max(last.size, block.address + block.size - last.address)
            )
        else:
            spans.append(block)
        places[block] = len(spans) - 1
    return {block: spans[place] for block, place in places.items()}


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Turns the garbage collector off meanwhile.

    A collection would run the user's finalisers, and go through the walk's own long lists.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
