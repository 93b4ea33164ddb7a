"""Divides a device's memory into rows that add up to the driver's figure for this kernel."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ...gpu.report import Gpu, Report
from .. import formatting
from ..allocators import Allocation
from .arrays import Route
from .survey import Holding, Kind

_MOST_VARIABLES = 12
_MOST_NAMES = 3
# JAX keeps a few bytes for itself, which are no reason to advise --free.
_LEAST_GARBAGE = 2**20
_ROUTE_NAMES = {Route.GRADIENT: "gradients", Route.GRAPH: "autograd graph"}


class Row(NamedTuple):
    name: str
    size: int
    note: str = ""
    is_freeable: bool = False  # by %gpumem --free


def by_device(status: Report) -> Dict[str, Gpu]:
    """The GPUs that this kernel sees, under torch's names for them."""
    return {f"cuda:{g['cuda_index']}": g for g in status["gpus"] if g["cuda_index"] is not None}


def rows(
    device: str,
    holdings: Sequence[Holding],
    allocations: Sequence[Allocation],
    kernel_memory: Optional[int],
    children: int,
) -> List[Row]:
    """Variables, what IPython keeps, what else the frameworks hold, and the rest.

    They come to more than `kernel_memory` only where the driver leaves out what they count.
    """
    allocations = [each for each in allocations if f"cuda:{each.device}" == device]
    found = [*_variable_rows(holdings), *_leftover_rows(holdings)]
    unreached = sum(each.allocated for each in allocations) - sum(row.size for row in found)
    if unreached > 0:
        frameworks = " and ".join(each.framework for each in allocations)
        note = "no variable reaches it: garbage, libraries, workspaces"
        is_freeable = unreached >= _LEAST_GARBAGE
        found.append(Row(f"elsewhere in {frameworks}", unreached, note, is_freeable))
    found += map(_cache_row, allocations)
    found.append(Row("child processes", children, "started by this kernel"))
    rest = (kernel_memory or 0) - sum(row.size for row in found)
    found.append(Row("context and remainder", rest, "the driver's own, GPU code, other libraries"))
    return [row for row in found if row.size > 0]


def size(count: int) -> str:
    """Formats a size down to bytes. Unlike the driver's figures, a variable's may be tiny."""
    if count >= 2**20 or not count:
        return formatting.size(count)
    return f"{count / 2**10:.0f} KiB" if count >= 2**10 else f"{count} B"


def list_names(names: Sequence[str]) -> str:
    """Joins names as in "a, b and c". A long list ends with "and 5 more"."""
    if len(names) > _MOST_NAMES + 1:
        names = [*names[:_MOST_NAMES], f"{len(names) - _MOST_NAMES:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _variable_rows(holdings: Sequence[Holding]) -> List[Row]:
    each = [
        Row(holding.root.name, holding.size, _describe(holding))
        for holding in holdings
        if holding.root.kind <= Kind.VARIABLE
    ]
    shown, rest = each[:_MOST_VARIABLES], each[_MOST_VARIABLES:]
    if len(rest) < 2:
        return each
    names = list_names([row.name for row in rest])
    return [*shown, Row(f"{len(rest):,} more variables", sum(row.size for row in rest), names)]


def _describe(holding: Holding) -> str:
    parts = [holding.root.description]
    parts += [
        f"{name} {size(holding.by_route[route])}"
        for route, name in _ROUTE_NAMES.items()
        if holding.by_route[route]
    ]
    if holding.sharers:
        names = list_names([name for name, _ in holding.sharers.most_common()])
        extent = "shared" if holding.size in holding.sharers.values() else "partly shared"
        parts.append(f"{extent} with {names}")
    return "; ".join(parts)


def _leftover_rows(holdings: Sequence[Holding]) -> List[Row]:
    results = [each for each in holdings if each.root.kind is Kind.RESULT]
    names = list_names([each.root.name for each in results])
    traceback = sum(each.size for each in holdings if each.root.kind is Kind.TRACEBACK)
    return [
        Row(
            "earlier results",
            sum(each.size for each in results),
            f"kept in Out and _: {names}",
            True,
        ),
        Row("the last traceback", traceback, "the locals of the code that failed", True),
    ]


def _cache_row(allocation: Allocation) -> Row:
    name, idle = allocation.framework, (allocation.reserved or 0) - allocation.allocated
    if name == "JAX":
        return Row("JAX's pool", idle, "free for JAX alone; see XLA_PYTHON_CLIENT_PREALLOCATE")
    return Row(f"{name}'s cache", idle, f"free for {name} alone", True)
