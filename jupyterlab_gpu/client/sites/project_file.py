"""Finds and reads gpunb.toml. What it returns has not been approved: see state/projects.py."""

import hashlib
import os
import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import bad_input
from . import settings, toml_file
from .checker import PROFILE_KEYS, Checker
from .config import config_path
from .place import is_home_or_above
from .project import FILE_NAME, Project
from .settings import Layer, Setting
from .site import COMMANDS, LOCAL

#: All of it is shown to the user, who has to read it.
LARGEST_FILE = 64 * 1024


def _inside_project(text: str) -> str:
    path = posixpath.normpath(text.replace("\\", "/"))
    if re.match(r"/|~/|\$|[A-Za-z]:|\.\.?(/|\Z)", path):
        raise ValueError('Give a file inside the project, as in requirements = "requirements.txt".')
    return path


def _ignore_line(text: str) -> str:
    if "\n" in text or "\r" in text:
        raise ValueError('Give a list with one pattern in each, as in ignore = ["data/", "*.pt"].')
    return text


_KEYS = {
    **PROFILE_KEYS,
    "site": Setting("site", metavar="SITE", parse=settings.ALL["host"].parse),
    "requirements": Setting("requirements", metavar="PATH", parse=_inside_project),
    "ignore": Setting("ignore", metavar="PATTERN", parse=_ignore_line, repeats=True),
}


@dataclass(frozen=True)
class ProjectFile:
    """One reading of the file, so that what is shown, approved and used is the same."""

    project: Project
    text: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def find() -> Path | None:
    """The nearest one, in the current folder or above it."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    paths = (folder / FILE_NAME for folder in (here, *here.parents))
    return next(filter(os.path.lexists, paths), None)


def read(path: Path) -> ProjectFile:
    advice = "Make it a readable file, or remove it."
    try:
        if not path.is_file():  # reading a pipe would never end
            raise bad_input(f"{path} is not a file.", advice=advice)
        data = toml_file.first_bytes(path, LARGEST_FILE)
    except OSError as error:
        raise bad_input(f"{path} cannot be read: {error.strerror}.", advice=advice) from error
    if len(data) > LARGEST_FILE:
        raise bad_input(f"{path} is over 64 KB.", advice="Long lists can go in .gitignore.")
    return parse(path, toml_file.text_of(path, data))


def parse(path: Path, text: str) -> ProjectFile:
    document, checker = toml_file.parse(path, text), Checker(path, config_path())
    tables = {"sites": document.pop("sites", {})}
    if "profile" in document:
        raise checker.mistake("profile", "cannot stand at the top", "Put it under [sites.NAME].")
    top = checker.layer("", document, _KEYS, "sites")
    site = top.pop("site", None) or top.get("host")
    if site:
        checker.check_for_ssh("site", site)
    if top.get("dir") and is_home_or_above(top["dir"]):
        advice = "That is your home folder on the cluster, or above it. Give the project a folder "
        advice += "of its own, or leave dir out."
        raise checker.mistake("dir", f"cannot be {top['dir']!r}", advice)
    requirements, ignore = top.pop("requirements", None), top.pop("ignore", ())
    project = Project(path.parent, site, requirements, ignore, top, checker.sites(tables))
    for prefix, layer in layers_for_this_computer(project).items():
        for key in (key for key in COMMANDS if layer.get(key)):
            advice = f"For '{LOCAL}' it runs on your computer, so it belongs in {config_path()}."
            raise checker.mistake(prefix + key, "cannot be set in this file", advice)
    return ProjectFile(project, text)


def layers_for_this_computer(project: Project) -> dict[str, Layer]:
    """Those that `local` would take, by what stands before their keys."""
    layers = {"": project.settings} if project.is_for(LOCAL) else {}
    if table := project.sites.get(LOCAL):
        layers[f"sites.{LOCAL}."] = table.settings
        for group, named in (("profiles", table.profiles), ("environments", table.environments)):
            layers |= {f"sites.{LOCAL}.{group}.{name}.": each for name, each in named.items()}
    return layers
