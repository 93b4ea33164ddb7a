"""Makes the command that starts a session like an ended one, from that one's record alone.

The session may have come from another computer, whose config file is not this one's. So the command
has whichever options make this computer's settings give the same request.
"""

import contextlib
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ...record.contents import BATCH, SHELL, Description
from .. import shell, units
from ..errors import Failure
from ..schedulers import SCHEDULERS
from ..schedulers.resources import Resources
from . import project_file, settings
from .project import Project
from .request import FIRST_PORT, LoginSettings
from .site import Site, find_site, known_sites

_KEYS = [each.key for each in (*settings.RESOURCES, *settings.ENVIRONMENT)]
_KEYS += ["dir", "name"]
_VERBS = {None: ["connect"], SHELL: ["shell", "--new"], BATCH: ["submit"]}


def restart_command(
    login: LoginSettings,
    description: Description,
    detected: str | None,
    *options: str,
    project: Project | None = None,
) -> str:
    """The command line, with a `cd` before it if it must be typed in another folder.

    `detected` is the scheduler that needs no naming there. `options` are added as they are.
    `project` is the session's own, if this computer has it.
    """
    kind = description.asked.kind
    site = find_site(login.site, {}, known_sites(project)).unless_broken()
    verb, *words = _VERBS.get(kind, _VERBS[None])
    profile = description.profile if description.profile in site.profiles else None
    if profile != site.settings.get("profile"):
        site = replace(site, flags={"profile": profile})
        words += [f"--{profile}"] if profile else ["--profile", ""]
    for key, value in _needed_options(site, description, detected).items():
        flag = settings.ALL[key].flags.split()[-1]
        for text in value if isinstance(value, list) else [value]:
            words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    command = login.command_line(verb, *words, *options)
    if kind == BATCH:
        command += f" {shell.words(description.work or ['--', 'COMMAND'])}"
    folder = _folder_for(description, project)
    return f"cd {folder} && {command}" if folder else command


def is_from(project: Project, login: LoginSettings, description: Description) -> bool:
    """Whether a session that another computer started is in that project's place."""
    with contextlib.suppress(Failure):
        site = find_site(login.site, {}, known_sites(project))
        flags = {"profile": description.profile} if description.profile in site.profiles else {}
        place = replace(site, flags=flags).request().dir
        return place is not None and place == description.request.get("dir")
    return False


def _folder_for(description: Description, project: Project | None) -> str | None:
    """Where the command must be typed, if not here. In any other project it would push that one."""
    file = project_file.find()
    folder = description.typed_in or description.request.get("start_in")
    if project and not (folder and Path(folder).is_relative_to(project.root)):
        return None if file == project.path else shell.word(str(project.root))
    if folder:
        is_here = os.path.isdir(folder) and os.path.samefile(folder, ".")
        return None if is_here else shell.word(str(folder))
    return "/" if file else None


def _needed_options(site: Site, description: Description, detected: str | None) -> dict[str, Any]:
    """The text of each option that is needed, by its key. An empty one clears a site's default."""
    wanted = _typed_values(
        description.request,
        description.asked.kind,
        description.idle_timeout,
        description.first_port,
    )
    typed: dict[str, Any] = {}
    for _ in range(3):  # one option can undo another setting, as --gpus does `gres`
        flags = {key: settings.ALL[key].check(text) for key, text in typed.items()}
        got = _values_from_site(replace(site, flags={**site.flags, **flags}), description, detected)
        differing = {key: text for key, text in wanted.items() if got.get(key) != text}
        typed |= differing or {key: "" for key in got if key not in wanted}
    return {key: typed[key] for key in settings.ALL if key in typed}


def _values_from_site(site: Site, description: Description, detected: str | None) -> dict[str, Any]:
    """What the same verb would ask for with this site's settings."""
    request, kind = site.request(), description.asked.kind
    values = {"scheduler": detected, **request.identity()}
    if description.runs_script:  # a script gets none of the site's usual resources
        usual = {each.name for each in fields(Resources)} - site.asked_for().keys()
        values = {key: value for key, value in values.items() if key not in usual}
    if scheduler := SCHEDULERS.get(description.scheduler):
        if kind == BATCH and "launch" not in site.flags:
            values["launch"] = scheduler.batch_launcher
        values.setdefault("launch", scheduler.default_launcher)
    return _typed_values(values, kind, request.idle_timeout, request.port)


def _typed_values(
    request: Any, kind: str | None, idle_timeout: int | None, port: int
) -> dict[str, Any]:
    """A request's values as they would be typed."""
    values = {key: request.get(key) for key in _KEYS}
    if kind != BATCH:
        values |= {"idle_timeout": idle_timeout, "port": port if port != FIRST_PORT else None}
    return {key: _as_typed(key, value) for key, value in values.items() if value or value == 0}


def _as_typed(key: str, value: Any) -> str | list[str]:
    if isinstance(value, list | tuple):
        return list(value)
    if key in ("time", "idle_timeout"):
        short = units.format_duration(value)
        return short if units.parse_duration(short) == value else f"{value}s"
    return units.format_size(value) if key == "mem" else str(value)
