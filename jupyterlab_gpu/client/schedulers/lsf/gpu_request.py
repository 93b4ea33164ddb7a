"""Asks for GPUs in a site's way: with -gpu or, where bsub has none, by reserving a resource."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...errors import bad_input
from ..gpu_pools import match_case
from ..options import Option
from ..resources import Gpus
from .configuration import Configuration
from .options import values_of
from .requirement import reserved

_NAMES_A_GPU = re.compile(r"(?!.*(mem|factor|model|driver)).*gpu.*", re.I)


class GpuRequest(NamedTuple):
    keys: dict[str, str]  # of -gpu
    amounts: dict[str, str]  # for rusage
    feature: str | None = None  # for select


def counts_gpus(resource: str) -> bool:
    return bool(_NAMES_A_GPU.fullmatch(resource))


def asks_for_gpus(options: Sequence[Option]) -> bool:
    """-nnodes, on CORAL systems, gives whole nodes with their GPUs."""
    names = reserved(values_of(options, "-R"))
    return any(each.name in ("-gpu", "-nnodes") for each in options) or any(map(counts_gpus, names))


def gpu_keys(texts: Iterable[str]) -> dict[str, str]:
    """The keys of those values of -gpu. A later one replaces an earlier one."""
    items = (item.strip().partition("=") for text in texts for item in text.split(":"))
    return {key: value for key, _, value in items if key not in ("", "-")}


def gpu_option(keys: dict[str, str]) -> str:
    return ":".join(f"{key}={value}" if value else key for key, value in keys.items()) or "-"


def has_way_to_ask(gpus: Gpus, site: Configuration) -> bool:
    return site.has_gpu_option or bool(site.gpu_counter) or _counter_of_type(gpus, site) is not None


def gpu_request(gpus: Gpus, slots: int, site: Configuration) -> GpuRequest:
    """For that many GPUs on a host where the job has that many slots."""
    if counter := _counter_of_type(gpus, site):
        return GpuRequest({}, {counter: _amount(counter, gpus.number, slots, site)})
    model = _as_spelt_in(gpus.kind, site.models)
    feature = None if model else _as_spelt_in(gpus.kind, site.features)
    if site.has_gpu_option:
        keys = {"num": _amount("ngpus_physical", gpus.number, slots, site)}
        if gpus.kind and not feature:
            keys["gmodel"] = model or gpus.kind
        return GpuRequest(keys, {}, feature)
    if not (counter := site.gpu_counter):
        raise bad_input(
            "gpunb cannot tell how this LSF site asks for GPUs: its bsub has no -gpu.",
            evidence=f"Its own counted resources: {', '.join(site.counters) or 'none'}",
            advice="Give what its guide writes inside 'rusage[...]' to --gres, or ask for --gpus 0."
            "\nIf GPUs come with a whole node there, add --scheduler-arg=-x.",
        )
    if gpus.kind and not feature:
        raise bad_input(
            f"This LSF site has no resource called {gpus.kind}, so --gpus cannot ask for one.",
            evidence=f"Its features: {', '.join(site.features) or 'none'}",
            advice="Name one of those, or give a count alone and choose a queue with --partition.",
        )
    return GpuRequest({}, {counter: _amount(counter, gpus.number, slots, site)}, feature)


def _counter_of_type(gpus: Gpus, site: Configuration) -> str | None:
    return _as_spelt_in(gpus.kind, site.counters)


def _as_spelt_in(kind: str | None, names: Sequence[str]) -> str | None:
    spelt = match_case(kind or "", names)
    return spelt if spelt in names else None


def _amount(resource: str, number: int, slots: int, site: Configuration) -> str:
    if slots == 1 or not site.is_per_slot(resource):
        return str(number)
    # A share is rounded down, or all of a node's GPUs would add up to more than it has.
    return f"{number}/host" if site.is_ibm_lsf else f"{number * 10_000 // slots / 10_000:g}"
