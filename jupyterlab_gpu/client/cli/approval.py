"""Shows a file that came from other people, and asks whether it may take effect."""

import sys
import unicodedata

import click

from ..errors import bad_input
from ..sites import project_file
from ..sites.project import Project
from ..sites.project_file import ProjectFile
from ..state import projects
from .output import write
from .prompts import has_the_terminal

# Control, format (such as bidi), private and unassigned characters, and line separators.
_UNSEEN = ("Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp")


def require_project() -> Project | None:
    """The current folder's project, for which the user is asked if need be. None outside one."""
    if not (path := project_file.find()):
        return None
    file = project_file.read(path)
    if projects.is_approved(file):
        return file.project
    has_changed = projects.was_ever_approved(path.parent)
    state = "has changed since you approved it" if has_changed else "has not been approved"
    advice = "To see it and approve it, run: gpunb trust"
    if not has_the_terminal():
        raise bad_input(f"{path} {state}, and there is no terminal to ask on.", advice=advice)
    write(sys.stderr, f"{path} {state}:\n\n{describe(file)}")
    if not click.confirm("Use it?", default=False, err=True):
        raise bad_input(f"Nothing was done, as {path} is not approved.", advice=advice)
    projects.approve(file)
    return file.project


def describe(file: ProjectFile) -> str:
    """The whole file, and what approving it allows."""
    lines = ["It chooses where you log in and send this folder, and can run commands there as you."]
    if project_file.layers_for_this_computer(file.project):
        lines.append(
            "For 'local', that is THIS COMPUTER: the environment and the requirements that it "
            "names run here, and the project's files are written to its dir."
        )
    return "\n".join([quoted(file.text), "", *lines])


def quoted(text: str) -> str:
    """Behind a margin, with each character that a terminal would hide or obey spelt out."""
    lines = text.rstrip("\n").split("\n")
    return "\n".join(f"  | {''.join(map(_visible, line))}".rstrip() for line in lines)


def _visible(character: str) -> str:
    is_unseen = character != "\t" and unicodedata.category(character) in _UNSEEN
    return f"<U+{ord(character):04X}>" if is_unseen else character
