"""Tells which of a job's `-l` requests are for GPUs. Each site has its own names for them."""

import re
from collections.abc import Sequence

from ...errors import bad_input
from ..asking import Ask
from .gpus import likely_gpus
from .inventory import site_complexes

_GPU_COUNTER = re.compile(r"n?gpus?|gpu_card|num_?gpus?|nvidia_gpu|cuda", re.I)
# The resources that come with Grid Engine, by name and by shortcut, and a few usual additions.
_NEVER_A_GPU = re.compile(
    r"[hs]_(core|cpu|data|fsize|rss|rt|stack|vmem)|(mem|swap|virtual)_\w+|m_\w+|(np_)?load_\w+"
    r"|[msv][ftu]|arch|a|cpu|hostname|h|num_proc|p|qname|q|slots|s|r?mem|exclusive|excl",
    re.I,
)


def may_be_gpu(name: str) -> bool:
    return not _NEVER_A_GPU.fullmatch(name)


def requests_gpu(names: Sequence[str], ask: Ask) -> bool:
    """Whether any of these resources gets the job a GPU."""
    names = [name.lower() for name in names if may_be_gpu(name)]
    if not names or any(map(_GPU_COUNTER.fullmatch, names)):
        return bool(names)
    complexes = site_complexes(ask)
    gpus = {each.name.lower() for each in likely_gpus(complexes)}
    has_counter = any(_GPU_COUNTER.fullmatch(each.name) for each in complexes)
    # Where gpunb could not ask for one itself, the user's request is all that there is to go by.
    return not has_counter or not gpus.isdisjoint(names)


def counter_request(number: int, ask: Ask) -> str:
    """The request for that many GPUs, if the site has just one resource that counts them."""
    complexes = site_complexes(ask)
    counters = [c.name for c in complexes if _GPU_COUNTER.fullmatch(c.name) and c.form == "counter"]
    if len(counters) == 1:
        return f"{counters[0]}={number}"
    raise bad_input(
        "gpunb cannot tell how this Grid Engine site asks for GPUs.",
        evidence=f"Its own resources: {', '.join(c.name for c in complexes) or 'none'}",
        advice="Give what its guide writes after 'qrsh -l' to --gres, or ask for --gpus 0.",
    )
