"""Finds why a queue would reject a job, or never start it. bsub has no way to try one."""

from ...units import format_duration, format_size
from ..inventory import Refusal
from ..options import last_value
from ..resources import Resources
from .bqueues import QueueRules
from .cluster import Cluster
from .options import read_options

_SEE_GPUS = "'gpunb gpus' shows what each queue has."


def named_queues(resources: Resources) -> list[str]:
    passed = last_value(read_options(resources.scheduler_args), "-q")
    return (resources.partition or passed or "").split()


def chosen_queues(resources: Resources, cluster: Cluster) -> list[QueueRules]:
    """Those that LSF would try."""
    names = named_queues(resources)
    return [each for each in cluster.queues if (each.name in names if names else each.is_default)]


def broken_rule(resources: Resources, cluster: Cluster) -> Refusal | None:
    queues, names = chosen_queues(resources, cluster), named_queues(resources)
    if names and not queues:
        known = ", ".join(each.name for each in cluster.queues) or "none"
        reason = f"LSF has no queue {' '.join(names)} that you may use."
        return Refusal(reason, f"Choose another with --partition. Yours are: {known}.")
    refusals = [
        _refusal_by_queue(resources, each) or _refusal_by_hosts(resources, each, cluster)
        for each in queues
    ]
    # One queue that admits the job is enough.
    refusal = refusals[0] if refusals and all(refusals) else None
    if refusal and not names:  # many sites choose the queue by the request, in an esub script
        return Refusal(refusal.reason, refusal.advice, is_certain=False)
    return refusal


def size_warnings(resources: Resources, cluster: Cluster) -> tuple[str, ...]:
    """Warns of a job that fits no host. LSF queues it, and then says only that hosts are busy."""
    refusals = [
        _refusal_by_hosts(resources, each, cluster) for each in chosen_queues(resources, cluster)
    ]
    first = refusals[0] if refusals and all(refusals) else None
    return (f"{first.reason} The job may never start. {first.advice}",) if first else ()


def _refusal_by_queue(resources: Resources, queue: QueueRules) -> Refusal | None:
    name, other = f"The queue {queue.name}", "Choose another with --partition."
    if not queue.takes_batch_jobs:
        return Refusal(f"{name} takes only interactive jobs, and gpunb's are batch jobs.", other)
    if resources.time and queue.time_limit and resources.time > queue.time_limit:
        limit = format_duration(queue.time_limit)
        return Refusal(f"{name} allows at most {limit}.", f"Ask for --time {limit}, or less.")
    if resources.cpus and queue.most_slots and resources.cpus > queue.most_slots:
        return Refusal(f"{name} gives a job at most {queue.most_slots} cores.", "Lower --cpus.")
    if not queue.is_open:
        return Refusal(f"{name} is closed.", f"Try again later. {other}", is_certain=False)
    return None


def _refusal_by_hosts(resources: Resources, queue: QueueRules, cluster: Cluster) -> Refusal | None:
    """Why no host of the queue could run the job.

    It is never certain: a cloud's hosts come on demand, and one that is down hides its cards.
    """
    hosts, gpus, beside = cluster.hosts_of(queue), resources.gpus, ""

    def none_has(what: str, advice: str) -> Refusal:
        return Refusal(f"No host of the queue {queue.name} has {what}.", advice, is_certain=False)

    if gpus and gpus.number and cluster.cards:
        beside = " beside those GPUs"
        kind = (gpus.kind or "").lower().partition("-")[0]  # gmodel may end in a size
        hosts = {
            cards.host: hosts[cards.host]
            for cards in cluster.cards_of(queue)
            if cards.total >= gpus.number
            if kind in (cards.kind or "").lower()
            or kind in map(str.lower, hosts[cards.host].features)
        }
        if not hosts:
            return none_has(
                f"{gpus.number} {gpus.kind or 'GPU'}{'s' * (gpus.number > 1)}", _SEE_GPUS
            )
    slots, sizes = [h.slots for h in hosts.values()], [h.mebibytes for h in hosts.values()]
    if resources.cpus and (most := _most(slots)) and resources.cpus > most:
        return none_has(f"{resources.cpus} cores{beside}", f"Ask for --cpus {most}, or fewer.")
    if resources.mem and (most := _most(sizes)) and resources.mem > most:
        size = format_size(resources.mem)
        return none_has(
            f"{size} of memory{beside}", f"Ask for less than --mem {format_size(most)}."
        )
    return None


def _most(amounts: list[int | None]) -> int | None:
    """The largest, or None if any is unknown."""
    return None if None in amounts else max(filter(None, amounts), default=None)
