"""Makes a gpunb.toml from one of the user's sites, without what is that user's alone."""

import re
from pathlib import Path
from typing import Any

import tomlkit

from ..errors import bad_input
from ..sites import config, published, toml_file
from ..sites.checker import LAPTOP_COMMANDS
from ..sites.definition import LOCAL
from ..sites.request import LoginSettings
from ..sites.site import Site, overlay
from ..ssh.destination import Destination, resolve

Table = dict[str, Any]

_PERSONAL_KEYS = (*LAPTOP_COMMANDS, "host", "user", "ssh", "name", "port", "no_browser")
_SOFTWARE = ("conda", "venv", "container", "python", "sshd")
_GROUPS = ("profiles", "environments")
_HEADING = "# How this project runs with gpunb. Commit it: 'gpunb connect' then works in any clone."
_WHO = "# Each user gives their own name there in ~/.ssh/config, or in gpunb's config file."
_EXAMPLES = """\
# dir = "$SCRATCH/project"  # its place on the cluster, if not a folder of this one's name
# time = "4h"
# ignore = ["data/"]  # not sent, like what .gitignore names
"""


def project_text(root: Path, site: Site, login: LoginSettings) -> tuple[str, list[str]]:
    """The text, and a warning for each thing that another user will lack."""
    if not published.is_plain_name(site.name):
        raise bad_input(
            f"Others cannot share a site called {site.name!r}.", advice="Give it a --name."
        )
    table, warnings = _site_table(site, login) if site.name != LOCAL else ({}, [])
    lines = [_HEADING, tomlkit.dumps(_top_level(site.name, root)) + _EXAMPLES]
    if table:
        lines += [_WHO, tomlkit.dumps({"sites": {site.name: table}})]
    return "\n".join(lines), warnings


def _site_table(site: Site, login: LoginSettings) -> tuple[Table, list[str]]:
    destination, left_out = resolve(str(login.host), login.user), list[str]()
    table = _shareable(_as_written(site.name), destination.user, left_out)
    preset = config.read_presets().get(site.name)
    if not (preset and preset.settings.get("host") == _host(destination)):
        table = {"host": _host(destination), **table}
    return table, _warnings(destination, left_out)


def _top_level(site: str, root: Path) -> Table:
    if (root / "requirements.txt").is_file():
        return {"site": site, "requirements": "requirements.txt"}
    path = root / "pyproject.toml"  # which may hold only the settings of tools
    if path.is_file() and re.search(rb"(?m)^\W*\[project\]", path.read_bytes()):
        return {"site": site, "requirements": path.name}
    return {"site": site}


def _as_written(name: str) -> Table:
    """The user's own table over the published one. Every user has the presets."""
    paths = filter(Path.is_file, [published.path_of(name), config.config_path()])
    documents = [toml_file.parse(p, toml_file.text_of(p, p.read_bytes())) for p in paths]
    tables = [document.get("sites", {}).get(name, {}) for document in documents]
    merged = overlay(tables)
    for group in merged.keys() & _GROUPS:
        named = [table.get(group, {}) for table in tables]
        merged[group] = {n: overlay([g.get(n, {}) for g in named]) for each in named for n in each}
    return merged


def _shareable(table: Table, user: str, left_out: list[str]) -> Table:
    """The table without what is personal. It adds to `left_out` the keys that deserve a warning."""
    environments = table.get("environments", {})
    personal = [
        name
        for name, layer in environments.items()
        if any(_is_personal(key, value, user) for key, value in [("", name), *layer.items()])
    ]
    left_out += (f"environments.{name}" for name in personal)

    def shared(prefix: str, layer: Table) -> Table:
        kept = {key: layer[key] for key in layer if key not in (*_PERSONAL_KEYS, *_GROUPS)}
        if kept.get("environment") in personal:
            del kept["environment"]
        for key in [key for key, value in kept.items() if _is_personal(key, value, user)]:
            left_out.append(prefix + key)
            del kept[key]
        if layer.get("container") and "container" not in kept:
            kept.pop("binds", None)
        return kept

    profiles = table.get("profiles", {}).items()
    groups = {
        "profiles": {
            name: shared(f"profiles.{name}.", layer)
            for name, layer in profiles
            if not _is_personal("", name, user)
        },
        "environments": {name: each for name, each in environments.items() if name not in personal},
    }
    return shared("", table) | {group: named for group, named in groups.items() if named}


def _is_personal(key: str, value: object, user: str) -> bool:
    """Whether it is the user's account, holds their name, or is software in their home folder."""
    if key == "account":  # a job of someone who is not in it would be refused
        return True
    text = str(value)
    is_path = key == "venv" or (key in _SOFTWARE and ("/" in text or text.endswith(".sif")))
    is_in_home = is_path and not re.match(r"/|\w+://|\$(?!\{?HOME\b)|\Z", text)
    return is_in_home or bool(re.search(rf"(?<![^\W_]){re.escape(user)}(?![^\W_])", text))


def _host(destination: Destination) -> str:
    """By its real name, as others do not have this user's ssh aliases."""
    host, port = destination.address
    return host if port == 22 else f"ssh://{f'[{host}]' if ':' in host else host}:{port}"


def _warnings(destination: Destination, left_out: list[str]) -> list[str]:
    warnings = []
    if left_out:
        warnings.append(
            "gpunb.toml is for sharing, so it leaves out your personal settings: "
            f"{', '.join(left_out)}. They still apply to you. Others may need to set their own."
        )
    if destination.is_proxied:
        host = destination.address[0]
        warnings.append(
            f"You reach {host} through another host. Others need that in their ssh config."
        )
    return warnings
