"""Counts Slurm's GPUs, from a line of sinfo for each node in each partition."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from ..asking import Command
from ..durations import to_seconds
from ..gpu_pools import GpuPool, merge_pools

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
_SIZES = {"CPUs": 12, "Memory": 16}

# `*` is a node that does not answer, and `$` one in maintenance. Others are powering up or down.
_TAKES_JOBS = re.compile(r"(idle|mix|alloc|comp|plnd)[~#%!+@^-]?")
_GPUS = re.compile(r"(?:^|,)(?:gres/)?gpu:(?:([^:,]+):)?(?:no_consume:)?(\d+)(?=,|$)")
_SHARES = re.compile(r"(?:^|,)(?:gres/)?(shard|mps):(?:([^:,]+):)?(\d+)(K?)(?:\(([^)]*)\))?")
_NAMES_A_GPU = re.compile(r"gpu.+|.*(rtx|gtx|tesla).*|(gh|mi|[abhklptv])\d{1,3}s?([-_].*)?", re.I)
# Stricter, for nodes that may well have no GPU: `p1` or `b2` is then more likely a rack.
_MODEL = re.compile(
    r"(rtx|gtx|tesla)\w*|gh|g?[bh][123]00|[apv]100s?|a(10|16|30|40|[456]000)|l4|l40s?|t4|k[248]0",
    re.I,
)


def pools_query(cluster: Command) -> Command:
    columns = ",".join(f"{field}:{width}" for field, width in (_WIDTHS | _SIZES).items())
    squeeze = ("bash", "-o", "pipefail", "-c", '"$@" | tr -s " "', "sinfo")
    return (*squeeze, "sinfo", "--noheader", "--Node", *cluster, f"--Format={columns}")


def parse_pools(listing: str) -> list[GpuPool]:
    lines = Counter(tuple(line.split()) for line in listing.splitlines())  # most nodes are alike
    rows = {row: nodes for row, nodes in lines.items() if len(row) >= len(_WIDTHS)}
    counting = {
        partition
        for partition, _, _, _, gres, *_ in rows
        if gpu_counts(gres) or _SHARES.search(gres)
    }
    return merge_pools(
        pool
        for row, nodes in rows.items()
        for pool in (_pools if row[0] in counting else _uncounted_pools)(row, nodes)
    )


@lru_cache(maxsize=1024)
def gpu_counts(gres: str) -> dict[str, int]:
    """The number of GPUs of each type. Those with no type are under the empty name."""
    counts: dict[str, int] = {}
    for kind, count in _GPUS.findall(re.sub(r"(?<=[\dK])\([^)]*\)", "", gres)):
        kind = "" if kind in ("(null)", "no_consume") else kind
        counts[kind] = counts.get(kind, 0) + int(count)
    return {kind: count for kind, count in counts.items() if count}


def uncounted_gpu(partition: str, features: str) -> str | None:
    """The GPU that the names of a partition and its features suggest, for a node with no gres."""
    names = re.sub(r"(?i)non?[-_]?gpus?", "", f"{partition},{features}")
    words = re.findall(r"[A-Za-z0-9]+", names)
    models = filter(_MODEL.fullmatch, (re.sub(r"(?i)^gpu", "", word) for word in words))
    return next(models, "gpu" if "gpu" in names.lower() else None)


def _pools(row: tuple[str, ...], nodes: int) -> Iterator[GpuPool]:
    """The GPUs of one line of sinfo, which stands for that many nodes."""
    partition, state, limit, sharing, gres, gres_used, features, *sizes = row
    place, totals = partition.removesuffix("*"), gpu_counts(gres)
    used = _cards_in_use(gres, gres_used)
    cpus, memory, *_ = [int(size) for size in sizes if size.isdecimal()] + [0, 0]
    cards = sum(totals.values())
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
            cpus_each=max(1, cpus // cards) if cpus else None,
            memory_each=memory // cards or None,
        )


def _uncounted_pools(row: tuple[str, ...], nodes: int) -> Iterator[GpuPool]:
    """The nodes of one line, in a partition with no GPU gres, if they seem to have GPUs."""
    partition, state, limit, sharing, _, _, features, *_ = row
    place, kind = partition.removesuffix("*"), uncounted_gpu(partition, features)
    if kind and re.fullmatch(r"[\d:-]+|infinite", limit):  # and not a line of the site's banner
        is_free = state.startswith("idle") and _TAKES_JOBS.fullmatch(state)
        yield GpuPool(
            kind,
            place,
            free=nodes if is_free else 0,
            total=nodes,
            per_node=None,
            time_limit=_seconds(limit),
            settings=(("partition", place),),
            is_default_place=partition != place,
            whole_nodes=sharing == "EXCLUSIVE",
        )


@lru_cache(maxsize=1024)
def _cards_in_use(gres: str, gres_used: str) -> Counter[str]:
    """Counts by type, with the cards of which jobs hold shards or MPS shares: Slurm omits those."""
    used, cards = Counter(gpu_counts(gres_used)), sum(gpu_counts(gres).values())
    for name, kind, count, _, detail in _SHARES.findall(gres_used):
        if detail.startswith("IDX:"):  # older versions count the cards themselves
            taken = int(count)
        elif detail:  # for each card, `used/total`; or `-/total` if a job has it whole
            taken = len(re.findall(r"(?<!\d)[1-9]\d*/", detail))
        else:  # as few as could hold them
            shares = (each for each in _SHARES.findall(gres) if each[0] == name)
            total = sum(int(each[2]) * (1024 if each[3] else 1) for each in shares)
            taken = math.ceil(int(count) * cards / total) if total else 0
        used["" if kind == "(null)" else kind] += taken
    return used


def _seconds(limit: str) -> int | None:
    """Reads a time limit. sinfo leaves the hours out of one that is below an hour."""
    return to_seconds(f"0:{limit}" if limit.count(":") == 1 else limit)
