"""Decides where a project lives on a cluster."""

import posixpath
import re

from ..errors import bad_input
from .project import Project

_HOME = re.compile(r"(~[^/]*|\$HOME|\$\{HOME\})(/+|\Z)")


def place_of(project: Project, own: str | None, general: str | None, is_here: bool) -> str | None:
    """Its `own` folder, or one of its name in the site's `general` one, or in the home folder.

    None is the project's root, for a session on this computer.
    """
    if is_here and not (own or general):
        return None
    name = project.root.name.replace("$", "_")  # the cluster would expand it
    place = own or posixpath.join(general or "~", name)
    if is_home_or_above(place):
        raise bad_input(
            f"The project cannot live in {place!r}, among all that is in your home folder.",
            advice=f'Give it a folder of its own, as with dir = "~/{name or "project"}".',
        )
    # A session on this computer would read it from the project's root.
    return f"~/{place}" if is_here and not place.startswith(("/", "~", "$")) else place


def is_home_or_above(path: str) -> bool:
    """Judges by the path's spelling alone. A relative one is from the home folder."""
    home = _HOME.match(path)
    rest = posixpath.normpath(path[home.end() if home else 0 :])
    return set(rest.split("/")) <= {"", ".", ".."}
