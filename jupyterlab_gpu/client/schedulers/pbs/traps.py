"""Recognises the set-ups of PBS that catch its users out."""

from collections.abc import Iterator

from ..gpu_pools import would_starve_gpus
from ..inventory import Trap
from ..traps import starved_gpus, whole_nodes
from .admission import Demand
from .cluster import Cluster, QueueRules, amount
from .gpus import pools_of


def traps_of_queue(cluster: Cluster, queue: QueueRules, demand: Demand) -> Iterator[Trap]:
    gpus = demand.amounts.get("ngpus")
    pools = list(pools_of(cluster, queue))
    pool = max(pools, key=lambda pool: pool.kind in demand.labels.values(), default=None)
    if not (gpus and pool):
        return
    if pool.whole_nodes:
        yield whole_nodes("queue", queue.name)
    elif not {"ncpus", "mem"} <= demand.amounts.keys():
        usual = cluster.destinations(queue)[0].chunk_defaults
        cpus, memory = (demand.amounts.get(n) or amount(n, usual.get(n)) for n in ("ncpus", "mem"))
        if would_starve_gpus(gpus, cpus or 1, memory):
            yield starved_gpus(queue.name, cpus or 1, memory, pool, gpus)


def traps_of_server(queue: QueueRules) -> Iterator[Trap]:
    if queue.server and queue.server.get("job_history_enable") != "True":
        yield Trap(
            "accounting",
            "PBS keeps no history here, so it forgets why a job ended as soon as that happens.",
            "If a job vanishes while you are away, see its log with 'gpunb logs'.",
        )
