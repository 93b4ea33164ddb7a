"""Counts Slurm's GPUs, from a line of sinfo for each node in each partition."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ....job.current import parse_limit
from ..gpu_pools import GpuPool, added_up

# Older versions cut a field to its width, and have no way to leave the width out.
_WIDTHS = {
    "Partition": 80,
    "StateCompact": 20,
    "Time": 20,
    "OverSubscribe": 20,
    "Gres": 400,
    "GresUsed": 600,
    "Features": 600,
}
POOLS_QUERY = (
    *("bash", "-o", "pipefail", "-c", '"$@" | tr -s " "', "sinfo"),
    *("sinfo", "--noheader", "--Node"),
    "--Format=" + ",".join(f"{field}:{width}" for field, width in _WIDTHS.items()),
)

# `*` is a node that does not answer, and `$` one in maintenance. Others are powering up or down.
_TAKES_JOBS = re.compile(r"(idle|mix|alloc|comp|plnd)[~#%!+@^-]?")
_GPUS = re.compile(r"(?:^|,)(?:gres/)?gpu:(?:([^:,]+):)?(?:no_consume:)?(\d+)(?=,|$)")
_NAMES_A_GPU = re.compile(r"gpu.+|.*(rtx|gtx|tesla).*|(gh|mi|[abhklptv])\d{1,3}s?([-_].*)?", re.I)


def parse_pools(listing: str) -> list[GpuPool]:
    rows = Counter(tuple(line.split()) for line in listing.splitlines())  # most nodes are alike
    return added_up(
        pool
        for row, nodes in rows.items()
        if len(row) >= len(_WIDTHS)
        for pool in _pools(row, nodes)
    )


def gpu_types(gres: str) -> list[str]:
    return [kind for field in gres.split() for kind in _counts(field) if kind]


def _pools(row: tuple[str, ...], nodes: int) -> Iterator[GpuPool]:
    """The GPUs of one line of sinfo, which stands for that many nodes."""
    partition, state, limit, sharing, gres, gres_used, features = row[: len(_WIDTHS)]
    place, totals, used = partition.removesuffix("*"), _counts(gres), _counts(gres_used)
    # A job that asked for no type may be counted under none, and could be on any.
    of_no_kind = sum(count for kind, count in used.items() if kind not in totals)
    for kind, total in totals.items():
        free = max(0, total - used.get(kind, 0))
        taken = min(free, of_no_kind)
        of_no_kind -= taken
        feature = None if kind else next(filter(_NAMES_A_GPU.fullmatch, features.split(",")), None)
        settings = {"partition": place, "gpus": f"{kind}:1" if kind else "1", "constraint": feature}
        yield GpuPool(
            kind or feature or "gpu",
            place,
            free=nodes * (free - taken) if _TAKES_JOBS.fullmatch(state) else 0,
            total=nodes * total,
            per_node=total,
            time_limit=_seconds(limit),
            settings=tuple((key, value) for key, value in settings.items() if value),
            is_default_place=partition != place,
            whole_nodes=sharing == "EXCLUSIVE",
        )


@lru_cache(maxsize=1024)
def _counts(gres: str) -> dict[str, int]:
    """The number of GPUs of each type. Those with no type are under the empty name."""
    counts: dict[str, int] = {}
    for kind, count in _GPUS.findall(re.sub(r"(?<=\d)\([^)]*\)", "", gres)):
        kind = "" if kind in ("(null)", "no_consume") else kind
        counts[kind] = counts.get(kind, 0) + int(count)
    return {kind: count for kind, count in counts.items() if count}


def _seconds(limit: str) -> int | None:
    """Reads a time limit. sinfo leaves the hours out of one that is below an hour."""
    return parse_limit(f"t={'0:' * (limit.count(':') == 1)}{limit}", "t")
