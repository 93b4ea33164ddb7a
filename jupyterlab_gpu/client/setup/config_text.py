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
from ..units import format_duration, format_size
from .discovery import Discovery, Profile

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
    state_dir: str | None = None


def name_for(destination: str, taken: Collection[str]) -> str:
    """A name for a site, from its destination: `example` for me@login.example.org."""
    host = re.sub(r":\d+$", "", destination.removeprefix("ssh://").rpartition("@")[2])
    try:
        ipaddress.ip_address(host.strip("[]"))
        labels = ["cluster"]
    except ValueError:
        labels = host.lower().split(".")
    telling = [label for label in labels[:-1] if not _COMMON_LABEL.fullmatch(label)]
    return _unused_name((telling or labels)[0], taken)


def site_text(found: Discovery, profiles: Iterable[Profile], chosen: Choices) -> str:
    """The site's tables, as commented TOML."""
    table = f"sites.{_key(chosen.name)}"
    named, environments = _by_name(profiles), _environments(found)
    lines = _login_lines(chosen)
    lines += _setting_lines(
        [("scheduler", found.scheduler.name), ("scheduler_args", [*found.arguments])]
    )
    if chosen.account:
        others = [account for account in found.accounts if account != chosen.account]
        lines += _setting_lines([("account", chosen.account)], others and f"or {', '.join(others)}")
    default = next((n for n, each in environments.items() if each == chosen.environment), None)
    lines += _setting_lines([("environment", default)])
    if named and found.scheduler.has_queue:
        lines += _setting_lines([("profile", next(iter(named)))], "when you name none")
        lines += ['# time = "4h"']
    elif found.uncounted_places:
        among = f"the one with GPUs, of {', '.join(found.uncounted_places)}"
        lines += [
            f"# {line}"
            for line in _setting_lines([("partition", found.uncounted_places[0])], among)
        ]
    lines += ['# idle_timeout = "1h"  # give the GPUs back when they go unused']
    for name, profile in named.items():
        lines += ["", f"[{table}.profiles.{_key(name)}]  # gpunb connect {chosen.name} --{name}"]
        lines += _profile_lines(profile)
    for name, each in environments.items():
        lines += ["", f"[{table}.environments.{_key(name)}]  # --environment {name}"]
        value = [each.place] if each.kind == "modules" else each.place
        lines += _setting_lines([("description", each.description), (each.kind, value)])
    return "\n".join(lines) + "\n"


def text_over_published(chosen: Choices, scheduler_args: Iterable[str]) -> str:
    """The user's own table for a published site, which has the rest."""
    own = _setting_lines([("account", chosen.account), ("scheduler_args", [*scheduler_args])])
    return "\n".join([*_login_lines(chosen), *own]) + "\n"


def _login_lines(chosen: Choices) -> list[str]:
    return [
        f"# Written by 'gpunb init'. Change what you like: 'gpunb doctor {chosen.name}' checks it.",
        f"[sites.{_key(chosen.name)}]",
        *_setting_lines(
            [("host", chosen.host), ("user", chosen.user), ("state_dir", chosen.state_dir)]
        ),
    ]


def _by_name(profiles: Iterable[Profile]) -> dict[str, Profile]:
    named: dict[str, Profile] = {}
    for profile in profiles:
        named[_unused_name(short_name(profile.pool.kind), {*named, *_OPTIONS})] = profile
    return named


def _profile_lines(profile: Profile) -> list[str]:
    pool, resources = profile.pool, profile.resources
    lines = [f"# When this was written: {_one_line(profile.doubt.reason)}"] if profile.doubt else []
    lines += _setting_lines(
        [("description", _description(pool)), *pool.settings, ("qos", resources.qos)]
    )
    share = [
        ("cpus", resources.cpus),
        ("mem", format_size(resources.mem) if resources.mem else None),
    ]
    return lines + _setting_lines(share, "one GPU's share of its node")


def _environments(found: Discovery) -> dict[str, FoundEnvironment]:
    named: dict[str, FoundEnvironment] = {}
    for each in found.environments:
        if each.kind in settings.ALL:
            parts = [part for part in each.place.split("/") if part not in (".venv", "venv")]
            label = parts[-2] if each.kind == "modules" and len(parts) > 1 else parts[-1]
            named[_unused_name(label, named)] = each
    return named


def _description(pool: GpuPool) -> str:
    one = f"One {pool.kind}, of {pool.total}" if pool.per_node else "A node's GPUs"
    facts = ["A whole node" if pool.whole_nodes else one]
    if pool.time_limit:
        facts.append(f"for up to {format_duration(pool.time_limit)}")
    return ", ".join(facts)


def _unused_name(label: str, taken: Collection[str]) -> str:
    name = "-".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", label.lower())) or "site"
    return next(n for n in (name, *(f"{name}-{i}" for i in range(2, 999))) if n not in taken)


def _key(name: str) -> str:
    return tomlkit.key(name).as_string()


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _setting_lines(
    pairs: Iterable[tuple[str, str | int | list[str] | None]], comment: object = ""
) -> list[str]:
    """A line of TOML for each key that has a value."""
    note = f"  # {_one_line(str(comment))}" if comment else ""
    return [f"{key} = {tomlkit.item(value).as_string()}{note}" for key, value in pairs if value]
