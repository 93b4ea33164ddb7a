"""Asks Grid Engine for its queues and the site's own resources."""

from dataclasses import replace

from ..asking import Ask, no_answer
from ..gpu_pools import GpuPool, match_case
from ..inventory import Inventory
from ..resources import Resources
from .gpus import Complex, likely_gpus, parse_complexes, parse_pools, pools_query
from .qstat import qstat_xml


class GridEngineInventory(Inventory):
    def match_gpu_case(self, resources: Resources, ask: Ask) -> Resources:
        name, equals, count = (resources.gres or "").partition("=")
        if not equals:
            return resources
        name = match_case(name, (each.name for each in site_complexes(ask)))
        return replace(resources, gres=f"{name}={count}")

    def gpu_pools(self, ask: Ask) -> list[GpuPool]:
        complexes = likely_gpus(site_complexes(ask, labels=True))
        answer = ask(pools_query(complexes))
        listing = qstat_xml(answer)
        if listing is None:
            raise no_answer("Grid Engine", answer)
        return parse_pools(listing, complexes)

    def describe_choices(self, ask: Ask) -> str:
        queues = [line for line in ask(("qconf", "-sql")).text.splitlines() if " " not in line]
        choices = {"--gres": [c.name for c in site_complexes(ask)], "--partition": queues}
        return "\n".join(f"{flag} {', '.join(names)}" for flag, names in choices.items() if names)


def site_complexes(ask: Ask, labels: bool = False) -> list[Complex]:
    found = parse_complexes(ask(("qconf", "-sc")).text)
    return [each for each in found if labels or each.form != "label"]
