"""Slurm's GPUs, from a line of sinfo for each node in each partition."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ...node.job import parse_limit
from .offer import Offer, added_up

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
QUERY = (
    *("bash", "-o", "pipefail", "-c", '"$@" | tr -s " "', "sinfo"),
    *("sinfo", "--noheader", "--Node"),
    "--Format=" + ",".join(f"{field}:{width}" for field, width in _WIDTHS.items()),
)

# `*` is a node that does not answer, and `$` one in maintenance. Others are powering up or down.
_TAKES_JOBS = re.compile(r"(idle|mix|alloc|comp|plnd)[~#%!+@^-]?")
_GPUS = re.compile(r"(?:^|,)(?:gres/)?gpu:(?:([^:,]+):)?(?:no_consume:)?(\d+)(?=,|$)")
_NAMES_A_GPU = re.compile(r"gpu.+|.*(rtx|gtx|tesla).*|(gh|mi|[abhklptv])\d{1,3}s?([-_].*)?", re.I)


def parse(listing: str) -> list[Offer]:
    rows = Counter(tuple(line.split()) for line in listing.splitlines())  # most nodes are alike
    return added_up(
        offer
        for row, nodes in rows.items()
        if len(row) >= len(_WIDTHS)
        for offer in _offers(row, nodes)
    )


def kinds(gres: str) -> list[str]:
    return [kind for field in gres.split() for kind in _counts(field) if kind]


def _offers(row: tuple[str, ...], nodes: int) -> Iterator[Offer]:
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
        yield Offer(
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
    """By type, of which the empty one is none."""
    counts: dict[str, int] = {}
    for kind, count in _GPUS.findall(re.sub(r"(?<=\d)\([^)]*\)", "", gres)):
        kind = "" if kind in ("(null)", "no_consume") else kind
        counts[kind] = counts.get(kind, 0) + int(count)
    return {kind: count for kind, count in counts.items() if count}


def _seconds(limit: str) -> int | None:
    """sinfo leaves the hours out of a limit below one."""
    return parse_limit(f"t={'0:' * (limit.count(':') == 1)}{limit}", "t")
