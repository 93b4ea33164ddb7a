"""Turns what was found at a site into its part of the config file."""

import ipaddress
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import tomlkit

from ..errors import printable
from ..remote.inspection import FoundEnvironment
from ..schedulers.gpu_pools import GpuPool
from ..schedulers.plain.cards import short_name
from ..sites import settings
from ..units import format_duration
from .discovery import Discovery

# Parts of a host's name that say nothing of which site it is.
_COMMON_LABEL = re.compile(r"\w?(login|head|submit|front(end)?|ssh|gateway|hpc|cluster)[\w-]*")
# A profile beats an option of its name.
_OPTIONS = {"new", "detach", "json", "help", "verbose", "wait", "script", "yes", "dry-run"} | {
    flag.lstrip("-") for setting in settings.ALL.values() for flag in setting.flags.split()
}


@dataclass(frozen=True)
class Choices:
    """What the user gave or chose."""

    name: str
    host: str | None
    user: str | None
    account: str | None
    environment: FoundEnvironment | None


def name_for(destination: str, taken: Collection[str]) -> str:
    """A name for a site, from its destination: `example` for me@login.example.org."""
    host = re.sub(r":\d+$", "", destination.removeprefix("ssh://").rpartition("@")[2])
    try:
        ipaddress.ip_address(host.strip("[]"))
        labels = ["cluster"]
    except ValueError:
        labels = host.lower().split(".")
    telling = [label for label in labels[:-1] if not _COMMON_LABEL.fullmatch(label)]
    return _unique((telling or labels)[0], taken)


def profiles(found: Discovery, account: str | None) -> dict[str, GpuPool]:
    """For each kind of GPU, the partition where a notebook is most at home."""

    def rank(pool: GpuPool) -> tuple[object, ...]:
        special = re.search("scav|preempt|debug|test", pool.place or "", re.I)
        limit = pool.time_limit or float("inf")
        return (pool.whole_nodes, bool(special), not pool.is_default_place, -pool.total, -limit)

    accounts = {account} if account else set(found.accounts)
    open_to_us = [
        pool
        for pool in found.gpu_pools
        if pool.place not in found.admitted or accounts & set(found.admitted[pool.place])
    ]
    best: dict[str, GpuPool] = {}
    for pool in sorted(open_to_us, key=rank):
        best.setdefault(pool.kind, pool)
    named: dict[str, GpuPool] = {}
    for kind, pool in best.items():
        named[_unique(short_name(kind), {*named, *_OPTIONS})] = pool
    return named


def site_text(found: Discovery, chosen: Choices) -> str:
    """The site's tables, as commented TOML."""
    table = f"sites.{tomlkit.key(chosen.name).as_string()}"
    pools, environments = profiles(found, chosen.account), _environments(found)
    lines = [
        f"# Written by 'gpunb init'. Change what you like: 'gpunb doctor {chosen.name}' checks it."
    ]
    lines += [f"[{table}]", *_pairs([("host", chosen.host), ("user", chosen.user)])]
    lines += _pairs([("scheduler", found.scheduler.name)])
    if chosen.account:
        others = [account for account in found.accounts if account != chosen.account]
        lines += _pairs([("account", chosen.account)], others and f"or {', '.join(others)}")
    default = next((n for n, each in environments.items() if each == chosen.environment), None)
    lines += _pairs([("environment", default)])
    if pools and found.scheduler.has_queue:
        lines += _pairs([("profile", next(iter(pools)))], "when you name none")
        lines += ['# time = "4h"']
    lines += ['# idle_timeout = "1h"  # give the GPUs back when they go unused']
    for name, pool in pools.items():
        lines += ["", f"[{table}.profiles.{_key(name)}]  # gpunb connect {chosen.name} --{name}"]
        lines += _pairs([("description", _description(pool)), *pool.settings])
    for name, each in environments.items():
        lines += ["", f"[{table}.environments.{_key(name)}]  # --environment {name}"]
        value = [each.place] if each.kind == "modules" else each.place
        lines += _pairs([("description", each.description), (each.kind, value)])
    return "\n".join(lines) + "\n"


def _environments(found: Discovery) -> dict[str, FoundEnvironment]:
    named: dict[str, FoundEnvironment] = {}
    for each in found.environments:
        if each.kind in settings.ALL:
            parts = [part for part in each.place.split("/") if part not in (".venv", "venv")]
            label = parts[-2] if each.kind == "modules" and len(parts) > 1 else parts[-1]
            named[_unique(label, named)] = each
    return named


def _description(pool: GpuPool) -> str:
    facts = ["A whole node" if pool.whole_nodes else f"One {pool.kind}, of {pool.total}"]
    if pool.time_limit:
        facts.append(f"for up to {format_duration(pool.time_limit)}")
    return ", ".join(facts)


def _unique(label: str, taken: Collection[str]) -> str:
    name = "-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", label.lower())) or "site"
    return next(n for n in (name, *(f"{name}-{i}" for i in range(2, 999))) if n not in taken)


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _pairs(pairs: Iterable[tuple[str, str | list[str] | None]], comment: object = "") -> list[str]:
    note = f"  # {' '.join(printable(str(comment)).split())}" if comment else ""
    return [f"{key} = {tomlkit.item(value).as_string()}{note}" for key, value in pairs if value]
