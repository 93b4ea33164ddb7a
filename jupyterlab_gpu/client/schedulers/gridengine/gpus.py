"""Counts Grid Engine's GPUs. It knows of none, so sites make resources, each in their own way."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ..durations import to_seconds
from ..gpu_pools import GpuPool, merge_pools

_NOT_A_DEVICE = {"slots", "exclusive", "rerun", "display_win_gui"}
_NAMES_A_GPU = re.compile(r"gpu|cuda|nvidia|tesla|[rg]tx|^[abhklptv]\d{1,3}", re.I)


@dataclass(frozen=True)
class Complex:
    """Grid Engine's word for a resource that a job can request."""

    name: str
    form: str  # a `switch`, a `counter`, a `label`, or a switch that takes a `host` whole
    per_slot: bool = True


def parse_complexes(listing: str) -> list[Complex]:
    """Reads from `qconf -sc` the site's own that a job may request, not stock loads and sizes."""
    found = []
    for row in map(str.split, listing.splitlines()):
        if len(row) < 8 or row[4] not in ("YES", "FORCED") or row[0] in _NOT_A_DEVICE:
            continue
        name, _, kind, relation, _, consumable = row[:6]
        if kind == "BOOL":
            found.append(Complex(name, "host" if relation == "EXCL" else "switch"))
        elif kind in ("INT", "DOUBLE", "RSMAP") and consumable != "NO":
            found.append(Complex(name, "counter", per_slot=consumable == "YES"))
        elif "STRING" in kind and _NAMES_A_GPU.search(name):
            found.append(Complex(name, "label"))
    return found


def likely_gpus(complexes: list[Complex]) -> list[Complex]:
    """Those whose names suggest a GPU or, where none does, all of them."""
    return [each for each in complexes if _NAMES_A_GPU.search(each.name)] or complexes


def pools_query(complexes: list[Complex]) -> tuple[str, ...]:
    names = ",".join([*(each.name for each in complexes), "h_rt"])
    return ("qstat", "-f", "-r", "-xml", "-u", "*", "-s", "rs", "-F", names)


def parse_pools(listing: Element, complexes: list[Complex]) -> list[GpuPool]:
    queues = list(listing.iter("Queue-List"))
    jobs: dict[str, list[Element]] = defaultdict(list)
    for queue in queues:
        jobs[_host(queue)] += queue.findall("job_list")
    return merge_pools(
        pool for queue in queues for pool in _pools(queue, jobs[_host(queue)], complexes)
    )


def _pools(
    queue: Element, hosts_jobs: list[Element], complexes: list[Complex]
) -> Iterator[GpuPool]:
    """The GPUs of one queue on one host."""
    values = {each.get("name"): (each.text or "").strip() for each in queue.findall("resource")}
    levels = {each.get("name"): each.get("type", "") for each in queue.findall("resource")}
    present = [each for each in complexes if each.name in values]
    slots, used = (int(_number(queue.findtext(f"slots_{n}"))) for n in ("total", "used"))
    host_is_taken = any(each.form == "host" and _requested(each, hosts_jobs) for each in complexes)
    room = 0 if queue.findtext("state") or host_is_taken else max(0, slots - used)
    label = next((each.name for each in present if each.form == "label"), None)
    for each in present:
        name, value = each.name, _number(values[each.name])
        if each.form == "counter" and not levels[name].startswith("g"):  # not a pool of licences
            # It gives what is left, so the rest is what the jobs asked for.
            jobs = queue.findall("job_list") if levels[name].startswith("q") else hosts_jobs
            total, free = int(value + _requested(each, jobs)), int(value) if room else 0
        elif each.form == "host":
            total, free = 1, int(bool(room) and not hosts_jobs)
        elif each.form == "switch" and value:
            total, free = slots, room  # the site gives such a queue a slot for each GPU
        else:
            continue
        counted, place = each.form == "counter", _queue_name(queue)
        settings = [("partition", place), ("gres", f"{name}=1" if counted else name)]
        if counted and label:
            name = values[label]
            settings.append(("constraint", f"{label}={name}"))
        limit = to_seconds(values.get("h_rt"))
        if total > 0:
            yield GpuPool(
                name,
                place,
                free=max(0, free),
                total=total,
                per_node=total,
                time_limit=limit,
                settings=tuple(settings),
                whole_nodes=each.form == "host",
            )


def _requested(resource: Complex, jobs: list[Element]) -> float:
    return sum(
        _number(request.text) * (_number(job.findtext("slots")) if resource.per_slot else 1)
        for job in jobs
        for request in job.findall("hard_request")
        if request.get("name") == resource.name
    )


def _queue_name(queue: Element) -> str:
    return queue.findtext("name", "").partition("@")[0]


def _host(queue: Element) -> str:
    return queue.findtext("name", "").partition("@")[2]


def _number(text: str | None) -> float:
    found = re.match(r"-?\d+(\.\d+)?", text or "")
    return float(found[0]) if found else float((text or "").upper() == "TRUE")
