"""Finds and reads gpunb.toml. What it returns has not been approved: see state/projects.py."""

import os
import posixpath
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ..errors import bad_input
from . import settings, toml_file
from .checker import LARGEST_SHOWN, PROFILE_KEYS, Checker
from .config import config_path
from .definition import LOCAL
from .place import is_home_or_above
from .project import FILE_NAME, Project
from .settings import Layer, Setting

# They hold shell or name a program, which `local` would run on this computer.
_COMMANDS = ("pre", "python", "sshd")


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


def find() -> Path | None:
    """The nearest one, in the current folder or above it."""
    try:
        here = Path.cwd()
    except FileNotFoundError:
        return None
    paths = (folder / FILE_NAME for folder in (here, *here.parents))
    own = os.path.realpath(config_path())  # which may have that name too
    return next((p for p in paths if os.path.lexists(p) and os.path.realpath(p) != own), None)


def read(path: Path) -> ProjectFile:
    advice = "Make it a readable file, or remove it."
    try:
        if not path.is_file():  # reading a pipe would never end
            raise bad_input(f"{path} is not a file.", advice=advice)
        data = toml_file.first_bytes(path, LARGEST_SHOWN)
    except OSError as error:
        raise bad_input(f"{path} cannot be read: {error.strerror}.", advice=advice) from error
    if len(data) > LARGEST_SHOWN:
        raise bad_input(f"{path} is over 64 KB.", advice="Long lists can go in .gitignore.")
    return parse(path, toml_file.text_of(path, data))


def parse(path: Path, text: str) -> ProjectFile:
    document, checker = toml_file.parse(path, text), Checker(path, config_path())
    sites = checker.sites({"sites": document.pop("sites", {})})
    if "profile" in document:
        raise checker.mistake("profile", "cannot stand at the top", "Put it under [sites.NAME].")
    top = checker.layer("", document, _KEYS, "sites")
    site = top.pop("site", None) or top.get("host")
    requirements, ignore = top.pop("requirements", None), top.pop("ignore", ())
    project = Project(path.parent, site, requirements, ignore, top, sites)
    _check_whole(checker, project)
    return ProjectFile(project, text)


def layers_for_this_computer(project: Project) -> dict[str, Layer]:
    """Those that `local` would take, by what stands before their keys."""
    layers = {"": project.settings} if project.is_for(LOCAL) else {}
    return layers | (project.sites[LOCAL].layers(LOCAL) if LOCAL in project.sites else {})


def _check_whole(checker: Checker, project: Project) -> None:
    if project.site:
        checker.check_for_ssh("site", project.site)
        _check_spelling(checker, project.site, [LOCAL, *project.sites])
    if (place := project.settings.get("dir")) and is_home_or_above(place):
        advice = "That is your home folder on the cluster, or above it. Give the project a folder "
        advice += "of its own, or leave dir out."
        raise checker.mistake("dir", f"cannot be {place!r}", advice)
    real = Path(os.path.realpath(project.root / (project.requirements or "")))
    if not real.is_relative_to(os.path.realpath(project.root)):
        advice = "Give a file that is in it."
        raise checker.mistake("requirements", "is a link that leads out of the project", advice)
    for prefix, layer in layers_for_this_computer(project).items():
        for key in filter(layer.get, _COMMANDS):
            advice = f"For '{LOCAL}' it runs on your computer, so it belongs in {config_path()}."
            raise checker.mistake(prefix + key, "cannot be set in this file", advice)


def _check_spelling(checker: Checker, site: str, names: list[str]) -> None:
    """A near miss would be taken for an ssh destination, and its table passed over."""
    plain = unicodedata.normalize("NFKC", site).casefold().rstrip(".")
    for name in names:
        if name.casefold() == plain and site not in names:
            raise checker.mistake("site", f"cannot be {site!r}", f"Did you mean '{name}'?")
