"""Turns a file's TOML into sites and settings, and names the key of any mistake."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Failure, bad_input, suggest
from . import settings
from .definition import Definition
from .settings import Layer, Setting
from .toml_file import Origin

PROFILE_KEYS = {key: setting for key, setting in settings.ALL.items() if key != "profile"}
LAPTOP_COMMANDS = ("notify_command", "editor")
#: The limit for a file that the user has to read before it is used.
LARGEST_SHOWN = 64 * 1024

_ENVIRONMENT_KEYS = {s.key: s for s in (*settings.ENVIRONMENT, settings.DESCRIPTION)}
# ssh puts the host and the user into the shell commands of the user's ssh config, as %h and %r.
_SAFE_FOR_SSH = re.compile(r"\w[\w.@:/+\[\]-]*")


@dataclass(frozen=True)
class Checker:
    """Checks one file. Only the user's own may name a command for this computer."""

    origin: Origin
    #: The user's own file. Any other comes from other people.
    config: Path
    is_users_own: bool = False

    def sites(self, document: dict[str, Any]) -> dict[str, Definition]:
        for key in document.keys() - {"sites"}:
            raise self.mistake(key, "is not known", "Every setting goes under [sites.NAME].")
        tables = self._tables("sites", document.get("sites", {}))
        for name in tables:
            self.check_for_ssh(f"sites.{name}", name)  # with no host, its name is the host
        return {name: self._site(f"sites.{name}.", table) for name, table in tables.items()}

    def layer(
        self, prefix: str, table: dict[str, Any], known: Mapping[str, Setting], *others: str
    ) -> Layer:
        """Checks a table whose keys are named after `prefix`. `others` are also valid there."""
        layer = {}
        for key, value in table.items():
            if key not in known:
                advice = suggest(key, [*known, *others])
                if prefix and key in ("site", "requirements", "ignore"):
                    advice = "It belongs at the top of a project's gpunb.toml, above any [table]."
                elif prefix and isinstance(value, dict) and not advice.startswith("Did"):
                    advice = 'A name with dots needs quotes, as in [sites."login.example.org"].'
                raise self.mistake(prefix + key, "is not a setting", advice)
            if key in LAPTOP_COMMANDS and not self.is_users_own:
                advice = f"It runs on your computer, so it belongs in {self.config}."
                raise self.mistake(prefix + key, "cannot be set in this file", advice)
            try:
                layer[key] = known[key].check(value)
            except ValueError as error:
                fault = "cannot be that"
                with contextlib.suppress(ValueError):  # a number can be too long to print
                    fault = f"cannot be {value!r}"
                raise self.mistake(prefix + key, fault, str(error)) from error
            if key in settings.DESTINATION_KEYS and layer[key] is None and not self.is_users_own:
                raise self.mistake(prefix + key, "cannot be empty", "Leave it out.")
            if key in ("host", "user"):
                self.check_for_ssh(prefix + key, layer[key])
        return layer

    def check_for_ssh(self, key: str, value: str) -> None:
        if not self.is_users_own and not _SAFE_FOR_SSH.fullmatch(value):
            advice = f"Use letters, digits, '.' and '-'. Any other name belongs in {self.config}."
            raise self.mistake(key, f"cannot be {value!r} in this file", advice)

    def mistake(self, key: str, fault: str, advice: str) -> Failure:
        return bad_input(f"In {self.origin}, {key} {fault}.", advice=advice)

    def _site(self, prefix: str, table: dict[str, Any]) -> Definition:
        profiles = self._layers(f"{prefix}profiles", table.pop("profiles", {}), PROFILE_KEYS)
        for name in profiles:
            if not re.fullmatch(r"\w[\w.+-]*", name):
                advice = "It becomes a flag: use letters, digits, '-', '_' and '.'."
                raise self.mistake(f"{prefix}profiles.{name}", "is not a usable name", advice)
        named = table.pop("environments", {})
        environments = self._layers(f"{prefix}environments", named, _ENVIRONMENT_KEYS)
        own = self.layer(prefix, table, settings.ALL, "profiles", "environments")
        return Definition(own, profiles, environments)

    def _layers(self, where: str, value: object, known: Mapping[str, Setting]) -> dict[str, Layer]:
        tables = self._tables(where, value).items()
        return {name: self.layer(f"{where}.{name}.", table, known) for name, table in tables}

    def _tables(self, where: str, value: object) -> dict[str, dict[str, Any]]:
        if not isinstance(value, dict) or not all(isinstance(v, dict) for v in value.values()):
            advice = f"Put each one's settings under a heading of its own: [{where}.NAME]."
            raise self.mistake(where, "must hold only named tables", advice)
        return value
