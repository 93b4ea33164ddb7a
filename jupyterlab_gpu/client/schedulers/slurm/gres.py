"""Slurm's --gres, which holds GPUs among other things, and of which only the last counts."""

import re
from collections.abc import Sequence

from ..options import Option

_A_GPU = r"(?:.*,)?(?:gres[/:])?(?:gpu|shard|mps)(?:[:=,].*)?"
#: The options that ask for GPUs, each with a pattern of the values with which it does.
GPU_OPTIONS = {
    "gres": _A_GPU,
    "tres-per-task": _A_GPU,
    **dict.fromkeys(("gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task"), ".*"),
}


def names_gpu(gres: str | None) -> bool:
    return bool(gres and re.fullmatch(_A_GPU, gres))


def asks_for_gpus(options: Sequence[Option]) -> bool:
    values = {option.name: option.value for option in options}
    return any(
        name in values and re.fullmatch(pattern, values[name])
        for name, pattern in GPU_OPTIONS.items()
    )


def merged(*lists: str | None) -> str | None:
    """One value from several. A later one replaces what earlier ones say of the same resource."""
    items: list[str] = []
    for text in filter(None, lists):
        new = text.split(",")
        names = set(map(_name, new))
        items = [each for each in items if names.isdisjoint({_name(each), "none"})] + new
    return ",".join(items) or None


def _name(item: str) -> str:
    return re.split("[:=]", re.sub("^gres[/:]", "", item))[0].lower()
