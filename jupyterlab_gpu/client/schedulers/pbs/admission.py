"""Finds whether PBS would run a job. qsub has no trial, and it accepts what no node can give.

A site's hook may alter a request or its queue, so only a queue's access rules are certain.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ...errors import one_of
from ...units import format_duration, format_size
from ..asking import Ask
from ..inventory import Refusal
from ..options import last_value
from ..resources import Resources
from .cluster import Cluster, QueueRules, amount
from .gpus import label_of_type
from .options import named_values, read_options
from .select import chunks_of, resource_options

_FLAGS = {"ngpus": "--gpus", "ncpus": "--cpus", "mem": "--mem", "walltime": "--time"}
_ON_A_NODE = ("ngpus", "ncpus", "mem")


@dataclass(frozen=True)
class Demand:
    """A request as PBS sees it, with --scheduler-arg."""

    queue: str | None
    #: Those of _FLAGS that it gives, for its first chunk, in gpunb's units.
    amounts: dict[str, int]
    labels: dict[str, str]  # that chunk's other resources

    @classmethod
    def of(cls, resources: Resources, cluster: Cluster) -> "Demand":
        label = label_of_type(resources.gpus, cluster.gpu_nodes)
        named = named_values(read_options(resource_options(resources, label=label)))
        chunk = next(iter(chunks_of(named.get("select", ""))), {})
        given = ((name, amount(name, chunk.get(name) or named.get(name))) for name in _FLAGS)
        return cls(
            last_value(read_options(resources.scheduler_args), "-q") or resources.partition,
            {name: value for name, value in given if value is not None},
            {name: value for name, value in chunk.items() if name not in _FLAGS},
        )


def refusal(cluster: Cluster, demand: Demand, user: str, ask: Ask) -> Refusal | None:
    queue = cluster.queue(demand.queue)
    if queue is None:
        if not cluster.queues or "@" in (demand.queue or ""):  # another server's
            return None
        what = f"queue called {demand.queue}" if demand.queue else "default queue"
        return Refusal(f"PBS has no {what}.", _choose_queue(cluster), is_certain=bool(demand.queue))
    if queue.is_on("from_route_only"):
        what = f"The queue {queue.name} takes jobs only from another queue."
        return Refusal(what, _choose_queue(cluster))
    if found := next(_refusals_by_queue(queue, demand, user, ask), None):
        return found
    # A job goes to the first queue that admits it, even if it can never run there.
    destinations = cluster.destinations(queue)
    refusals = [next(_refusals_by_queue(each, demand, user, ask), None) for each in destinations]
    for each, found in zip(destinations, refusals, strict=True):
        if not found:
            return refusal_by_nodes(cluster, each, demand) or _refusal_if_stopped(each)
    return next(iter(refusals), None)


def in_flags(resource: str, value: int) -> str:
    write = {"walltime": format_duration, "mem": format_size}.get(resource, str)
    return f"{_FLAGS[resource]} {write(value)}"


def _choose_queue(cluster: Cluster) -> str:
    names = [name for name, queue in cluster.queues.items() if queue.is_open]
    return f"Give --partition {one_of(names)}." if names else "Ask the site which queue to use."


def _refusals_by_queue(queue: QueueRules, demand: Demand, user: str, ask: Ask) -> Iterator[Refusal]:
    place, access = f"The queue {queue.name}", "Choose another queue, or ask the site to add you."
    if queue.is_on("acl_user_enable") and not _admits(queue.attributes.get("acl_users"), [user]):
        yield Refusal(f"{place} does not admit {user}.", access)
    if queue.is_on("acl_group_enable"):
        groups = ask(("id", "-Gn")).text.split()
        if not _admits(queue.attributes.get("acl_groups"), groups):
            yield Refusal(f"{place} admits none of your groups.", access)
    if not queue.is_on("enabled"):
        yield Refusal(
            f"{place} takes no jobs for now.", "Wait, or choose another.", is_certain=False
        )
    for resource, value in demand.amounts.items():
        asks = f"It asks for {in_flags(resource, value)}, and the queue {queue.name}"
        least, most = queue.bound("min", resource), queue.bound("max", resource)
        if most is not None and value > most:
            reason = f"{asks} allows at most {in_flags(resource, most)}."
            yield Refusal(reason, "Ask for less, or choose another queue.", is_certain=False)
        if least is not None and value < least:
            reason = f"{asks} wants at least {in_flags(resource, least)}."
            yield Refusal(reason, "Ask for more, or choose another queue.", is_certain=False)


def refusal_by_nodes(cluster: Cluster, queue: QueueRules, demand: Demand) -> Refusal | None:
    advice = "Change the request or the queue. 'gpunb gpus' shows what each has."
    if demand.amounts.get("ngpus"):
        nodes = cluster.nodes_of(queue, demand.labels)
        labels = "".join(f" and {name}={value}" for name, value in demand.labels.items())
        if not nodes:
            return Refusal(
                f"The queue {queue.name} has no node with a GPU{labels}.", advice, is_certain=False
            )
        for resource in (each for each in _ON_A_NODE if each in demand.amounts):
            wanted, most = demand.amounts[resource], max(node.total(resource) for node in nodes)
            if wanted > most:
                reason = (
                    f"It asks for {in_flags(resource, wanted)}, and the largest node for it in "
                    f"the queue {queue.name} allows {in_flags(resource, most)}."
                )
                return Refusal(reason, advice, is_certain=False)
            nodes = [node for node in nodes if node.total(resource) >= wanted]
    return None


def _refusal_if_stopped(queue: QueueRules) -> Refusal | None:
    if not queue.is_on("started"):
        what = f"The queue {queue.name} is stopped, so it starts no job."
        return Refusal(what, "Wait, or choose another.", is_certain=False)
    return None


def _admits(access_list: str | None, names: list[str]) -> bool:
    """Whether it admits one of them. The first match decides, and a bare `+` admits the rest."""
    entries = [entry.strip() for entry in (access_list or "").split(",")]
    for entry in entries:
        if entry.lstrip("+-").partition("@")[0] in names:
            return not entry.startswith("-")
    return "+" in entries
