"""Writes the current folder's gpunb.toml, for `gpunb init --project`."""

import os
import sys
from pathlib import Path

from ..errors import Failure, bad_input
from ..events import Notice, View
from ..setup.project_text import project_text
from ..sites import project_file
from ..sites.project import FILE_NAME
from ..sites.request import LoginSettings
from ..sites.site import Site
from ..state import projects
from .output import write


def free_path() -> Path:
    """Where the file would go. It refuses a folder that has one, or that cannot be a project."""
    path = Path.cwd() / FILE_NAME
    if os.path.lexists(path):
        raise bad_input(f"{path} is there already.", advice="Edit it, or remove it first.")
    if Path.home().resolve().is_relative_to(path.parent):
        raise bad_input(
            f"As a project, {path.parent} would take your whole home folder to the cluster.",
            advice="Run this in the project's own folder.",
        )
    return path


def write_project(view: View, path: Path, site: Site, login: LoginSettings) -> None:
    """Writes the file, and approves it, since the user has asked for this content."""
    text, warnings = project_text(path.parent, site, login)
    file = project_file.parse(path, text)
    try:
        with path.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        what = f"{path} cannot be written: {error.strerror}."
        raise Failure(what, evidence=text, advice="Save those lines yourself.") from error
    projects.approve(file)
    write(sys.stdout, f"Wrote {path}:\n\n{text}")
    for warning in warnings:
        view.show(Notice(warning, warning=True))
