"""Shows a file that came from other people, and asks whether it may take effect."""

import difflib
import re
import sys
import unicodedata
from collections.abc import Mapping

import click

from ..errors import bad_input
from ..sites import project_file
from ..sites.definition import LOCAL, Definition
from ..sites.project import Project
from ..sites.project_file import ProjectFile
from ..sites.published import Publication
from ..sites.settings import Layer
from ..state import projects
from .output import write
from .prompts import can_ask_user

# Control, format (such as bidi), private and unassigned characters, and line separators.
_UNSEEN = ("Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp")
_LOOPBACK = re.compile(r"(?i)(ssh://)?(.*@)?(localhost\.?|127[\d.]*|0[0.]*|\[?::1\]?)(:\d+)?")


def require_project() -> Project | None:
    """The current folder's project, for which the user is asked if need be. None outside one."""
    if not (path := project_file.find()):
        return None
    file = project_file.read(path)
    if projects.is_approved(file):
        return file.project
    has_changed = projects.approved_text(path.parent) is not None
    state = "has changed since you approved it" if has_changed else "has not been approved"
    advice = "To see it and approve it, run: gpunb trust"
    if not can_ask_user():
        raise bad_input(f"{path} {state}, and there is no terminal to ask on.", advice=advice)
    write(sys.stderr, f"{path} {state}:\n\n{describe(file)}")
    if not click.confirm("Use it?", default=False, err=True):
        raise bad_input(f"Nothing was done, as {path} is not approved.", advice=advice)
    projects.approve(file)
    return file.project


def describe(file: ProjectFile) -> str:
    """The whole file, what approving it allows, and what has changed in it."""
    project = file.project
    layers = [{"host": project.site}] if project.site not in (LOCAL, *project.sites) else []
    lines = ["It chooses where you log in and send this folder, and can run code there as you."]
    lines += _main_points([*layers, project.settings], project.sites)
    if project_file.layers_for_this_computer(project):
        lines.append(
            "For 'local', that is THIS COMPUTER: the environment and the requirements that it "
            "names run here, and the project's files are written to its dir."
        )
    return _shown(file.text, lines + _changes(projects.approved_text(project.root), file.text))


def _changes(old: str | None, new: str) -> list[str]:
    if old is None:
        return []
    lines = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))[2:]
    changed = [f"  {line[0]} {line[1:]}" for line in lines if line[0] != "@"]
    return ["Since you last approved it:", *changed] if changed else []


def describe_publication(publication: Publication) -> str:
    lines = ["It chooses where you log in, and can run code there as you."]
    return _shown(publication.text, lines + _main_points([], publication.sites))


def _main_points(layers: list[Layer], sites: Mapping[str, Definition]) -> list[str]:
    """The hosts, commands and ports as parsed: a long file scrolls away, and TOML has escapes."""
    layers = layers + [each for name in sites for each in sites[name].layers(name).values()]
    hosts = [each.get("host") for each in layers]
    hosts += [name for name, site in sites.items() if name != LOCAL and "host" not in site.settings]
    points = {
        "Logs in to": [f"{h} (THIS COMPUTER)" if _LOOPBACK.fullmatch(h) else h for h in hosts if h],
        "Runs": [each["pre"] for each in layers if each.get("pre")],
        "Opens ports here": [str(f.local) for each in layers for f in each.get("forwards", ())],
    }
    return [f"  {what}: {', '.join(dict.fromkeys(v))}" for what, v in points.items() if v]


def _shown(text: str, remarks: list[str]) -> str:
    """Quotes the text above the remarks, and spells out what a terminal would hide or obey."""
    lines = [f"  | {line}".rstrip(" ") for line in text.rstrip("\n").split("\n")]
    return "\n".join("".join(map(_visible, line)) for line in [*lines, "", *remarks])


def _visible(character: str) -> str:
    is_unseen = character != "\t" and unicodedata.category(character) in _UNSEEN
    return f"<U+{ord(character):04X}>" if is_unseen else character
