"""Layers settings into a request.

From the bottom: the preset or published site, a project's table for the site, the user's own table,
the profile, the project's top level, and the flags.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

from ..errors import Failure, bad_input, suggest
from ..schedulers import LAUNCHERS, PLAIN, SCHEDULERS
from ..schedulers.gpu_pools import whole_node_warning
from ..schedulers.resources import Resources, gres_names_gpu
from . import config, published, settings
from .definition import LOCAL, Definition
from .place import place_of
from .project import Project
from .request import FIRST_PORT, KEEP_VARIABLES, Environment, LoginSettings, Request
from .settings import Layer


@dataclass(frozen=True)
class Site:
    """A site's preset or published table, the user's own, and this command's flags and project."""

    name: str
    preset: Definition | None = None
    own: Definition | None = None
    flags: Layer = field(default_factory=dict)
    project: Project | None = None

    @property
    def profiles(self) -> dict[str, Layer]:
        return self._by_name(lambda definition: definition.profiles)

    @property
    def environments(self) -> dict[str, Layer]:
        return self._by_name(lambda definition: definition.environments)

    @property
    def is_defined(self) -> bool:
        return bool(self._definitions)

    @property
    def is_this_computer(self) -> bool:
        return self.name == LOCAL and "host" not in self._destination_settings

    @cached_property
    def settings(self) -> Layer:
        """Every setting that has a value, once the layers have been put together."""
        if (chosen := self._profile) and chosen not in self.profiles:
            raise bad_input(
                f"{self.name} has no profile '{chosen}'.", advice=suggest(chosen, self.profiles)
            )
        layers = [*self._layers_of_site, self._layer_of_project, self.flags]
        merged = overlay([self._expand(layer) for layer in layers])
        return {key: value for key, value in merged.items() if value is not None}

    def login_options_of_project(self) -> Layer:
        """The login options that would lead from outside the project to where it leads."""
        outside = replace(self, project=None)
        usual = {**({} if outside.preset else {"host": self.name}), **outside._destination_settings}
        return {
            key: value
            for key, value in self._destination_settings.items()
            if usual.get(key) != value
        }

    def unless_broken(self) -> "Site":
        """Without its project, if that makes no request: sessions must stay within reach."""
        try:
            if self.project:
                self.request()
        except Failure:
            return replace(self, project=None)
        return self

    def asked_for(self) -> Layer:
        """The flags and the profile that they name, without the site's defaults."""
        return overlay([self.profiles.get(self.flags.get("profile", ""), {}), self.flags])

    def login(
        self, is_ssh_alias: Callable[[str], bool], ask_host: Callable[[str], str]
    ) -> LoginSettings:
        """How to log in. A preset's host may be missing, and an ssh alias of its name beats it."""
        host = self.settings.get("host")
        given = {key: self.flags[key] for key in settings.DESTINATION_KEYS if self.flags.get(key)}
        profile = replace(self, project=None).profiles.get(self.flags.get("profile", ""), {})
        if not profile.keys().isdisjoint(settings.DESTINATION_KEYS):
            given["profile"] = self.flags["profile"]  # as it says where to log in
        if self.preset:
            presets_own = "host" not in {**given, **(self.own.settings if self.own else {})}
            if presets_own and host == self.preset.settings.get("host") and is_ssh_alias(self.name):
                host = self.name
            elif host is None and not self.preset.is_published:
                host = given["host"] = ask_host(self.name)
        if host is None and self.name != LOCAL:
            host = self.name
        chosen = ("user", "state_dir", "ssh", "share_login")
        return LoginSettings(
            self.name,
            host,
            flags=settings.as_options(given),
            **{key: self.settings[key] for key in chosen if key in self.settings},
        )

    def request(self) -> Request:
        chosen, here = self.settings, self.is_this_computer
        folder = str(self.project.root) if self.project else None
        scheduler = chosen.get("scheduler")
        if launch := chosen.get("launch"):
            if scheduler:
                SCHEDULERS[scheduler].check_launcher(launch)
            elif len(LAUNCHERS[launch]) == 1:
                scheduler = LAUNCHERS[launch][0]
        elif here and not scheduler:
            scheduler = PLAIN.name
        if chosen.get("binds") and "container" not in chosen:
            raise bad_input("--bind needs a container.", advice="Add --container, or drop --bind.")
        return Request(
            site=self.name,
            profile=chosen.get("profile"),
            name=chosen.get("name"),
            scheduler=scheduler,
            launch=launch,
            resources=Resources(**self._chosen_for(Resources)),
            environment=Environment(**self._chosen_for(Environment)),
            dir=self._place(self.project) if self.project else chosen.get("dir"),
            start_in=(folder or os.getcwd()) if here else None,
            python=chosen.get("python"),
            kernel_ipc=chosen.get("kernel_ipc", True),
            record_cells=chosen.get("record_cells", True),
            keep_variables=chosen.get("keep_variables", KEEP_VARIABLES),
            ssh_host=chosen.get("ssh_host", True),
            sshd=chosen.get("sshd"),
            port=chosen.get("port", FIRST_PORT),
            no_browser=chosen.get("no_browser", False),
            check_forwarding=chosen.get("check_forwarding", True),
            warnings=self._warnings(),
            route=None if chosen.get("route") == "auto" else chosen.get("route"),
            forwards=chosen.get("forwards", ()),
            idle_timeout=chosen.get("idle_timeout") or None,
            notify_command=chosen.get("notify_command"),
            project=self.project,
        )

    @property
    def _definitions(self) -> list[Definition]:
        projects = self.project.sites.get(self.name) if self.project else None
        return [definition for definition in (self.preset, projects, self.own) if definition]

    @property
    def _profile(self) -> str | None:
        return overlay([*(each.settings for each in self._definitions), self.flags]).get("profile")

    @property
    def _layers_of_site(self) -> list[Layer]:
        profile = [each.profiles.get(self._profile or "", {}) for each in self._definitions]
        return [*(each.settings for each in self._definitions), *profile]

    @property
    def _layer_of_project(self) -> Layer:
        """Its top level. Another site takes all but the login, and this computer takes none."""
        if not self.project:
            return {}
        if self.project.is_for(self.name):
            return self.project.settings
        if self.name == LOCAL:
            return {}
        left_out = [each.key for each in settings.LOGIN]
        if self.project.settings.get("environment") not in (None, *self.environments):
            left_out.append("environment")
        return {key: value for key, value in self.project.settings.items() if key not in left_out}

    @property
    def _destination_settings(self) -> Layer:
        merged = overlay([*self._layers_of_site, self._layer_of_project, self.flags])
        return {key: merged[key] for key in settings.DESTINATION_KEYS if merged.get(key)}

    def _place(self, project: Project) -> str | None:
        own = overlay([self._layer_of_project, self.flags]).get("dir")
        general = overlay(self._layers_of_site).get("dir")
        return place_of(project, own, general, self.is_this_computer)

    def _by_name(self, group: Callable[[Definition], dict[str, Layer]]) -> dict[str, Layer]:
        groups = [group(definition) for definition in self._definitions]
        names = [name for layers in groups for name in layers]
        return {name: overlay([layers.get(name, {}) for layers in groups]) for name in names}

    def _expand(self, layer: Layer) -> Layer:
        """Spells out the environment that a layer names, which wholly replaces any beneath."""
        if "environment" not in layer:
            return layer
        name = layer["environment"]
        if name and name not in self.environments:
            advice = suggest(name, self.environments)
            raise bad_input(f"{self.name} has no environment '{name}'.", advice=advice)
        named = self.environments.get(name, {})
        return {**{s.key: named.get(s.key) for s in settings.ENVIRONMENT}, **layer}

    def _chosen_for(self, kind: type[Resources | Environment]) -> dict[str, Any]:
        return {f.name: self.settings[f.name] for f in fields(kind) if f.name in self.settings}

    def _warnings(self) -> tuple[str, ...]:
        billed_whole = self.settings.get("whole_node_partitions", ())
        return (
            *filter(None, [self.settings.get("warning")]),
            *(
                whole_node_warning(partition)
                for partition in self.settings.get("partition", "").split(",")
                if partition in billed_whole
            ),
        )


def known_sites(project: Project | None = None) -> dict[str, Site]:
    presets = config.read_presets() | published.read_copies()
    own = config.read(config.config_path())
    names = [*presets, LOCAL, *own, *(project.sites if project else ())]
    return {name: Site(name, presets.get(name), own.get(name), project=project) for name in names}


def find_site(text: str, flags: Layer, known: dict[str, Site]) -> Site:
    """Reads SITE as it was typed: a known site, `user@` one, or else an ssh destination."""
    user, _, name = text.rpartition("@")
    if text in known:
        name = text
    elif name in known:
        flags = {"user": user, **flags}
    else:
        try:
            if not settings.ALL["host"].check(text):
                raise ValueError("'gpunb sites' lists the known ones.")
        except ValueError as error:
            raise bad_input(f"{text!r} cannot be a site.", advice=str(error)) from error
        return Site(text, flags=flags, project=known[LOCAL].project)
    return replace(known[name], flags=flags)


def overlay(layers: list[Layer]) -> Layer:
    """Merges layers. A later one wins, and drops the earlier settings that would contradict it."""
    merged: Layer = {}
    for layer in layers:
        # These three are one setting, the GPUs, in different words.
        if gpu_keys(layer):
            for key in gpu_keys(merged):
                del merged[key]
        if "@" in (layer.get("host") or ""):
            merged.pop("user", None)
        if layer.get("scheduler") not in (None, merged.get("scheduler")):
            merged.pop("launch", None)
        if "container" in layer and not layer["container"]:
            merged.pop("binds", None)
        merged.update(layer)
    return merged


def gpu_keys(layer: Layer) -> list[str]:
    keys = [key for key in ("gpus", "devices", "gres") if layer.get(key)]
    return [key for key in keys if key != "gres" or gres_names_gpu(layer[key])]
