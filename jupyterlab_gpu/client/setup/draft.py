"""Turns what was found at a site into its part of the config file."""

import ipaddress
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import tomlkit

from ..errors import printable
from ..schedulers.cards import short_name
from ..schedulers.offer import Offer
from ..sites import settings
from ..units import format_duration
from .discovery import Discovery, Found

# Parts of a host's name that say nothing of which site it is.
_COMMON_LABEL = re.compile(r"\w?(login|head|submit|front(end)?|ssh|gateway|hpc|cluster)[\w-]*")
# A profile beats an option of its name.
_OPTIONS = {"new", "detach", "json", "help", "verbose", "wait", "script", "yes", "dry-run"} | {
    flag.lstrip("-") for setting in settings.ALL.values() for flag in setting.flags.split()
}


@dataclass(frozen=True)
class Choices:
    name: str
    host: str | None
    user: str | None
    account: str | None
    environment: Found | None


def name_for(destination: str, taken: Collection[str]) -> str:
    """`example`, of me@login.example.org."""
    host = re.sub(r":\d+$", "", destination.removeprefix("ssh://").rpartition("@")[2])
    try:
        ipaddress.ip_address(host.strip("[]"))
        labels = ["cluster"]
    except ValueError:
        labels = host.lower().split(".")
    telling = [label for label in labels[:-1] if not _COMMON_LABEL.fullmatch(label)]
    return _unique((telling or labels)[0], taken)


def profiles(found: Discovery, account: str | None) -> dict[str, Offer]:
    """For each kind of GPU, the partition where a notebook is most at home."""

    def rank(offer: Offer) -> tuple[object, ...]:
        special = re.search("scav|preempt|debug|test", offer.place or "", re.I)
        limit = offer.time_limit or float("inf")
        return (offer.whole_nodes, bool(special), not offer.is_default_place, -offer.total, -limit)

    accounts = {account} if account else set(found.accounts)
    open_to_us = [
        offer
        for offer in found.offers
        if offer.place not in found.admitted or accounts & set(found.admitted[offer.place])
    ]
    best: dict[str, Offer] = {}
    for offer in sorted(open_to_us, key=rank):
        best.setdefault(offer.kind, offer)
    named: dict[str, Offer] = {}
    for kind, offer in best.items():
        named[_unique(short_name(kind), {*named, *_OPTIONS})] = offer
    return named


def site_text(found: Discovery, chosen: Choices) -> str:
    table = f"sites.{tomlkit.key(chosen.name).as_string()}"
    offers, environments = profiles(found, chosen.account), _environments(found)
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
    if offers and found.scheduler.name != "none":
        lines += _pairs([("profile", next(iter(offers)))], "when you name none")
        lines += ['# time = "4h"']
    lines += ['# idle_timeout = "1h"  # give the GPUs back when they go unused']
    for name, offer in offers.items():
        lines += ["", f"[{table}.profiles.{_key(name)}]  # gpunb connect {chosen.name} --{name}"]
        lines += _pairs([("description", _description(offer)), *offer.settings])
    for name, each in environments.items():
        lines += ["", f"[{table}.environments.{_key(name)}]  # --environment {name}"]
        value = [each.place] if each.kind == "modules" else each.place
        lines += _pairs([("description", each.holds), (each.kind, value)])
    return "\n".join(lines) + "\n"


def _environments(found: Discovery) -> dict[str, Found]:
    named: dict[str, Found] = {}
    for each in found.environments:
        if each.kind in settings.ALL:
            parts = [part for part in each.place.split("/") if part not in (".venv", "venv")]
            label = parts[-2] if each.kind == "modules" and len(parts) > 1 else parts[-1]
            named[_unique(label, named)] = each
    return named


def _description(offer: Offer) -> str:
    facts = ["A whole node" if offer.whole_nodes else f"One {offer.kind}, of {offer.total}"]
    if offer.time_limit:
        facts.append(f"for up to {format_duration(offer.time_limit)}")
    return ", ".join(facts)


def _unique(label: str, taken: Collection[str]) -> str:
    name = "-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", label.lower())) or "site"
    return next(n for n in (name, *(f"{name}-{i}" for i in range(2, 999))) if n not in taken)


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _pairs(pairs: Iterable[tuple[str, str | list[str] | None]], comment: object = "") -> list[str]:
    note = f"  # {' '.join(printable(str(comment)).split())}" if comment else ""
    return [f"{key} = {tomlkit.item(value).as_string()}{note}" for key, value in pairs if value]
