"""Asks LSF for its queues, nodes and GPUs."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import Failure
from ...units import format_duration
from ..asking import Ask, Command
from ..gpu_pools import GpuPool, uncounted_warning
from ..inventory import Fitted, Inventory, Refusal, Trap
from ..options import Option, last_value
from ..resources import Resources
from . import admission, request, traps
from .cluster import Cluster, read_cluster
from .configuration import Configuration, read_configuration


class LsfInventory(Inventory):
    def __init__(self, site: Configuration | None = None) -> None:
        self.site = site  # if it has been read

    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Refuses what this site's bsub has no words for, and warns of what no host has.

        While LSF is down that must wait, since a session that runs can still be joined.
        """
        site = self._site(ask)
        if site.failure:
            return Fitted(resources)
        request.request_options(resources, directives, site)
        if request.takes_node_for_gpus(resources, directives, site):
            warning = uncounted_warning("LSF counts no GPUs here", f"--gpus {resources.gpus}")
            return Fitted(replace(resources, gpus=None), (warning,))
        is_sized = resources.mem or (resources.gpus and resources.gpus.number)
        cluster = self._cluster_if_it_answers(ask) if is_sized else None
        queue = " ".join(admission.named_queues(resources)) or last_value(directives, "-q")
        effective = replace(resources, partition=queue)
        return Fitted(resources, admission.size_warnings(effective, cluster) if cluster else ())

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        return read_cluster(ask, self._site(ask)).pools()

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        cluster, lines = self._cluster_if_it_answers(ask), []
        if cluster is None:
            return ""
        pools = cluster.pools()
        for queue in (each for each in cluster.queues if each.takes_batch_jobs):
            there = [pool for pool in pools if pool.place == queue.name]
            gpus = " or ".join(f"{p.kind}:{p.per_node}".removeprefix("gpu:") for p in there)
            facts = [f"--gpus up to {gpus}" if gpus else "no GPUs counted"]
            facts += [f"--time {format_duration(queue.time_limit)}"] if queue.time_limit else []
            lines.append(f"--partition {queue.name}: {', '.join(facts)}")
        features = sorted({name for host in cluster.hosts.values() for name in host.features})
        return "\n".join(lines + [f"--constraint {', '.join(features)}"] * bool(features))

    def broken_rule(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        cluster = self._cluster_if_it_answers(ask)
        return admission.broken_rule(resources, cluster) if cluster else None

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        return self.broken_rule(resources, user, ask)

    def ways_to_ask(
        self, pool: GpuPool, resources: Resources, user: str, ask: Ask
    ) -> list[Resources]:
        """A job gets one slot unless it asks for more, which is too few to feed a GPU."""
        return [replace(resources, cpus=pool.cpus_each), resources]

    def traps(self, resources: Resources, user: str, ask: Ask) -> list[Trap]:
        site = self._site(ask)
        cluster, found = read_cluster(ask, site), list[Trap]()
        for queue in admission.chosen_queues(resources, cluster)[:1]:
            found += traps.traps_of_gpus(request.request_options(resources, [], site), queue, site)
            found += traps.traps_of_queue(resources, queue, cluster, site)
        return [*found, *traps.traps_of_memory(site)]

    def _site(self, ask: Ask) -> Configuration:
        return self.site or read_configuration(ask)

    def _cluster_if_it_answers(self, ask: Ask) -> Cluster | None:
        try:
            return read_cluster(ask, self._site(ask))
        except Failure:
            return None
