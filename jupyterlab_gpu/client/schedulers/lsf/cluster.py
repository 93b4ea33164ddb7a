"""An LSF cluster's queues, hosts and GPUs.

The GPUs are the cards that LSF has found, or else a resource that the site has made.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...units import parse_size
from ..asking import Ask, no_answer
from ..gpu_pools import GpuPool, merge_pools
from . import bqueues
from .bqueues import QueueRules
from .configuration import Configuration
from .queries import in_one_call, split_outputs

_NAMES_A_MODEL = re.compile(r"(gpu_?|nvidia_?)?([abhklptv]|gh|gb|mi|[rg]tx_?)\d{1,4}\w*", re.I)


class Cards(NamedTuple):
    """Those of one kind on one host."""

    host: str
    kind: str | None
    free: int
    total: int


class Host(NamedTuple):
    status: str
    slots: int | None = None
    mebibytes: int | None = None
    speed: str | None = None  # the CPU factor
    features: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cluster:
    queues: list[QueueRules]
    hosts: dict[str, Host]
    groups: dict[str, list[str]]
    cards: list[Cards]

    def hosts_of(self, queue: QueueRules) -> dict[str, Host]:
        members = queue.members(self.hosts, self.groups)
        return {name: host for name, host in self.hosts.items() if name in members}

    def cards_of(self, queue: QueueRules) -> list[Cards]:
        hosts = self.hosts_of(queue)
        return [cards for cards in self.cards if cards.host in hosts]

    def pools(self) -> list[GpuPool]:
        """The GPUs of each queue that takes batch jobs, as all of gpunb's are."""
        usable = [queue for queue in self.queues if queue.takes_batch_jobs]
        return merge_pools(pool for queue in usable for pool in self._pools_of(queue))

    def _pools_of(self, queue: QueueRules) -> Iterator[GpuPool]:
        on_host = Counter[str]()
        for cards in self.cards:
            on_host[cards.host] += cards.total
        for cards in self.cards_of(queue):
            host, share = self.hosts[cards.host], on_host[cards.host]
            can_start = host.status == "ok" and queue.is_open and queue.starts_jobs
            yield GpuPool(
                cards.kind or "gpu",
                queue.name,
                cards.free if can_start else 0,
                cards.total,
                cards.total,
                queue.time_limit,
                (("partition", queue.name), ("gpus", f"{cards.kind}:1" if cards.kind else "1")),
                is_default_place=queue.is_default,
                cpus_each=(host.slots or 0) // share or None,
                memory_each=(host.mebibytes or 0) // share or None,
            )


def read_cluster(ask: Ask, site: Configuration) -> Cluster:
    if site.failure:
        raise no_answer("LSF", site.failure)
    unfolded = "-X" if site.is_ibm_lsf else ""  # or a group of hosts may stand for them all
    commands = {
        "queues": bqueues.QUESTION,
        "groups": "with_timeout bmgroup -w -r 2>/dev/null || :",  # it fails where there is none
        "states": f"with_timeout bhosts -w {unfolded}",
        "hosts": "with_timeout lshosts -w",
    }
    counter = None if site.models else site.gpu_counter
    if site.models:
        commands["cards"] = "with_timeout bhosts -gpu -w"
    elif counter:
        commands["loads"] = 'with_timeout bhosts -l | grep -w -A2 -e ^HOST -e "$1"'
    answer = ask(in_one_call(commands, counter or ""))
    parts = split_outputs(answer)
    if answer.status or parts.keys() != commands.keys():
        raise no_answer("LSF", answer)
    hosts = parse_hosts(parts["states"], parts["hosts"])
    cards = parse_counter(parts["loads"], counter, hosts) if counter else []
    return Cluster(
        bqueues.parse_queues(parts["queues"]),
        hosts,
        bqueues.parse_groups(parts["groups"]),
        cards or parse_cards(parts.get("cards", "")),
    )


def parse_hosts(states: str, sizes: str) -> dict[str, Host]:
    """From `bhosts -w` and `lshosts -w`."""
    hosts = {
        name: Host(status, int(slots) if slots.isdigit() else None)
        for name, status, slots in re.findall(r"(?m)^(\S+) +(\w+) +\S+ +(-|[0-9]{1,9}) ", states)
    }
    row = r"(?m)^(\S+) +\S+ +\S+ +(\S+) +\S+ +(\S+) +\S+ +\S+ +\((.*)\)"
    for name, speed, memory, features in re.findall(row, sizes):
        if name in hosts:
            hosts[name] = hosts[name]._replace(
                mebibytes=_mebibytes(memory), speed=speed, features=tuple(features.split())
            )
    return hosts


def parse_cards(text: str) -> list[Cards]:
    """From `bhosts -gpu -w`, where only a host's first card has its name."""
    total, free, host = Counter[tuple[str, str]](), Counter[tuple[str, str]](), ""
    row = r"(?m)^(\S*) +\d+ +(\w[\w.+-]*) +\S+ +\S+ +(\d+) +\d+ +\d+ +\d+ *$"
    for name, model, jobs in re.findall(row, text):
        host = name or host
        total[host, model] += 1
        free[host, model] += jobs == "0"
    return [Cards(*key, free[key], number) for key, number in total.items()]


def parse_counter(text: str, counter: str, hosts: dict[str, Host]) -> list[Cards]:
    """From `bhosts -l`, whose "Total" is what is left. A host's feature may name the model."""
    found = []
    for name, about in re.findall(r"(?m)^HOST +(\S+)((?:\n(?!HOST ).*)*)", text):
        tables = re.findall(r"(?m)^(.*)\n *Total +(.*)\n *Reserved +(.*)", about)
        columns = (each for table in tables for each in zip(*map(str.split, table), strict=False))
        for left, taken in (map(_number, each[1:]) for each in columns if each[0] == counter):
            features = hosts[name].features if name in hosts else ()
            kind = next(filter(_NAMES_A_MODEL.fullmatch, features), None)
            if total := round(left + taken):
                found.append(Cards(name, kind, int(left), total))
    return found


def _mebibytes(text: str) -> int | None:
    try:
        return parse_size(text)
    except ValueError:  # a host that is down has a dash
        return None


def _number(text: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) else 0
