"""A PBS cluster's queues and GPU nodes, and which queue's jobs can run on which node."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..asking import Ask, no_answer, only_records
from ..durations import to_seconds
from .qstat import Attributes, read_records, unfolded

_HAS_GPUS = "resources_available[.]ngpus = [1-9]"
_NAMES_A_MODEL = re.compile(r"(gpu|acc|accelerator)_?(model|type|name|kind)", re.I)
# Any other state keeps further jobs off the node. It stays `free` with every GPU taken.
_TAKES_JOBS = {"free", "sleep", "job-sharing"}
_MEBIBYTES = {"": 2**-20, "k": 2**-10, "m": 1, "g": 2**10, "t": 2**20, "p": 2**30}

#: A resource that tells nodes apart, and its value: ("gpu_model", "a100").
Label = tuple[str, str]


def amount(resource: str, text: str | None) -> int | None:
    """A resource's value in gpunb's units: seconds, mebibytes or a count."""
    if resource == "walltime":
        return to_seconds(text)
    found = re.fullmatch(r"(\d{1,18})([kmgtp]?)b?", (text or "").lower())
    if not found:
        return None
    return int(int(found[1]) * _MEBIBYTES[found[2]]) if resource == "mem" else int(found[1])


def _group(attributes: Attributes, prefix: str) -> dict[str, str]:
    """Those whose names begin with `prefix` and a dot, by the rest of their names."""
    split = ((*name.partition("."), value) for name, value in attributes.items())
    return {rest: value for first, _, rest, value in split if first == prefix and rest}


@dataclass(frozen=True)
class Node:
    attributes: Attributes

    @property
    def resources(self) -> dict[str, str]:
        return _group(self.attributes, "resources_available")

    @property
    def model(self) -> Label | None:
        """The site's resource for the type of its GPUs, and the first of that one's values."""
        named = (pair for pair in self.resources.items() if _NAMES_A_MODEL.fullmatch(pair[0]))
        firsts = ((name, values.partition(",")[0]) for name, values in named)
        return next((pair for pair in firsts if re.fullmatch(r"\w[\w.-]*", pair[1], re.A)), None)

    @property
    def is_given_whole(self) -> bool:
        return self.attributes.get("sharing", "").startswith(("default_excl", "force_excl"))

    def total(self, resource: str) -> int:
        return amount(resource, self.resources.get(resource)) or 0

    def free(self, resource: str) -> int:
        if not set(self.attributes.get("state", "").split(",")) <= _TAKES_JOBS:
            return 0
        taken = amount(resource, self.attributes.get(f"resources_assigned.{resource}")) or 0
        return max(0, self.total(resource) - taken)

    def suits(self, name: str, value: str) -> bool:
        """Whether a request for that text or truth value suits it. Amounts are not compared."""
        own = {key.lower(): text for key, text in self.resources.items()}.get(name.lower(), "")
        if value.lower() in ("true", "false"):
            return (own or "false").lower() == value.lower()
        is_an_amount = re.fullmatch(r"[\d.]+([kmgtp]?[bw])?", value, re.I)
        return bool(is_an_amount) or own == "<various>" or value in own.split(",")


@dataclass(frozen=True)
class QueueRules:
    name: str
    attributes: Attributes
    server: Attributes

    @property
    def is_default(self) -> bool:
        return self.server.get("default_queue") == self.name

    @property
    def routes(self) -> bool:
        return self.attributes.get("queue_type", "").lower().startswith("r")

    @property
    def is_open(self) -> bool:
        """Whether qsub can name it. A reservation's queue is for those who hold that."""
        is_reserved = re.fullmatch(r"[RSM]\d+", self.name)
        return self.is_on("enabled") and not (self.is_on("from_route_only") or is_reserved)

    @property
    def gives_whole_nodes(self) -> bool:
        return "excl" in (self.setting("resources_default.place") or "")

    @property
    def chunk_defaults(self) -> dict[str, str]:
        return _group(self.server, "default_chunk") | _group(self.attributes, "default_chunk")

    def is_on(self, switch: str) -> bool:
        return self.attributes.get(switch) == "True"

    def setting(self, name: str) -> str | None:
        """The queue's attribute, or else the server's."""
        return self.attributes.get(name) or self.server.get(name)

    def bound(self, kind: str, resource: str) -> int | None:
        """The queue's limit on a resource. `kind` is min or max."""
        return amount(resource, self.setting(f"resources_{kind}.{resource}"))


@dataclass(frozen=True)
class Cluster:
    queues: Mapping[str, QueueRules]
    gpu_nodes: list[Node]

    def queue(self, name: str | None) -> QueueRules | None:
        default = next((each for each in self.queues.values() if each.is_default), None)
        return self.queues.get(name) if name else default

    def destinations(self, queue: QueueRules) -> list[QueueRules]:
        """The queues of this server in which a job that is sent to this one can come to run."""
        reached = [queue]
        for each in reached:  # which grows. Routes may form a loop.
            names = each.attributes.get("route_destinations", "").split(",") if each.routes else []
            here = (self.queues.get(name) for name in dict.fromkeys(map(str.strip, names)))
            reached += [next_one for next_one in here if next_one and next_one not in reached]
        return [each for each in reached if not each.routes]

    def nodes_of(self, queue: QueueRules, labels: Mapping[str, str] | None = None) -> list[Node]:
        """The GPU nodes on which a job of that execution queue can run, if it has these labels.

        A site ties nodes to a queue by name, or by a resource that the queue adds to each chunk.
        """
        if queue.bound("max", "ngpus") == 0:
            return []
        tie = queue.name if queue.is_on("hasnodes") else None
        given = {name.lower(): value for name, value in queue.chunk_defaults.items()}
        given |= {name.lower(): value for name, value in (labels or {}).items()}
        return [
            node
            for node in self.gpu_nodes
            if node.attributes.get("queue") == tie
            and all(node.suits(*pair) for pair in given.items())
        ]


def read_gpu_nodes(ask: Ask) -> list[Node]:
    """The nodes that have GPUs. They are picked on the login node, as a site may have thousands."""
    answer = ask(only_records("^[^ ]", _HAS_GPUS, unfolded(("pbsnodes", "-a"))))
    if answer.status:
        raise no_answer("PBS", answer)
    nodes = map(Node, read_records(answer.text).values())
    return [node for node in nodes if node.total("ngpus")]


def read_cluster(ask: Ask) -> Cluster:
    def records(option: str, heading: str) -> dict[str, Attributes]:
        answer = ask(unfolded(("qstat", option, "-f")))
        if answer.status:
            raise no_answer("PBS", answer)
        return read_records(answer.text, heading)

    server = next(iter(records("-B", "Server").values()), {})
    queues = {name: QueueRules(name, each, server) for name, each in records("-Q", "Queue").items()}
    return Cluster(queues, read_gpu_nodes(ask))
