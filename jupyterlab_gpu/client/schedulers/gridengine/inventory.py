"""Asks Grid Engine for its queues and the site's own resources."""

from collections.abc import Sequence
from dataclasses import replace

from ...errors import tail
from ..asking import Ask, Command, no_answer
from ..gpu_pools import GpuPool, match_case
from ..inventory import Fitted, Inventory, Refusal, Trap
from ..options import Option
from ..resources import Resources
from .gpus import Complex, likely_gpus, parse_complexes, parse_pools, pools_query
from .qstat import qstat_xml


class GridEngineInventory(Inventory):
    def fit(self, resources: Resources, ask: Ask, directives: Sequence[Option] = ()) -> Fitted:
        """Gives the GPU's name the capitals that it has on this cluster."""
        name, equals, count = (resources.gres or "").partition("=")
        if not equals:
            return Fitted(resources)
        name = match_case(name, (each.name for each in site_complexes(ask)))
        return Fitted(replace(resources, gres=f"{name}={count}"))

    def gpu_pools(self, ask: Ask, arguments: Command = ()) -> list[GpuPool]:
        complexes = likely_gpus(site_complexes(ask, labels=True))
        answer = ask(pools_query(complexes))
        listing = qstat_xml(answer)
        if listing is None:
            raise no_answer("Grid Engine", answer)
        return parse_pools(listing, complexes)

    def describe_choices(self, ask: Ask, arguments: Command = ()) -> str:
        queues = [line for line in ask(("qconf", "-sql")).text.splitlines() if " " not in line]
        choices = {"--gres": [c.name for c in site_complexes(ask)], "--partition": queues}
        return "\n".join(f"{flag} {', '.join(names)}" for flag, names in choices.items() if names)

    def refusal(self, resources: Resources, user: str, ask: Ask) -> Refusal | None:
        """Tries the job with `qsub -w v`, which imagines an empty cluster with no load values.

        So the trial leaves out Grid Engine's stock resources, such as mem_free. A site's script
        may still alter the real job.
        """
        if resources.scheduler_args:  # which may name the project that opens a queue
            return None
        own = {each.name for each in site_complexes(ask)}
        rows = ask(("qconf", "-sc")).text.splitlines()
        stock = {name for row in rows for name in row.split()[:2]} - own  # or their short names
        asked = (resources.gres or "").split(",") if rows else []
        wanted = [each for each in asked if each and each.partition("=")[0] not in stock]
        wanted += [f"h_rt={resources.time}"] if resources.time else []
        pairs = [("-l", ",".join(wanted)), ("-q", resources.partition)]
        options = [word for flag, value in pairs if value for word in (flag, value)]
        answer = ask(("qsub", "-w", "v", *options, "-b", "y", "true"))
        if "found suitable queue" in answer.text or not answer.status:
            return None
        said = tail(answer.text.replace("Exiting.", ""), 3)
        reason = f"Grid Engine refuses it: {'; '.join(said.splitlines())}"
        advice = "Choose another queue or a shorter time, or ask the site for access."
        return Refusal(reason, advice, is_certain=False)

    def traps(self, resources: Resources, user: str, ask: Ask) -> list[Trap]:
        if ask(("bash", "-c", "grep -qs '^[[:space:]]*-' ~/.sge_request")).status:
            return []
        meaning = "Grid Engine adds the options in your ~/.sge_request to each request."
        return [Trap("defaults", meaning, "Remove any that a notebook's job should not have.")]


def site_complexes(ask: Ask, labels: bool = False) -> list[Complex]:
    found = parse_complexes(ask(("qconf", "-sc")).text)
    return [each for each in found if labels or each.form != "label"]
