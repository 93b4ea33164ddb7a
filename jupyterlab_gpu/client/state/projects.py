"""Remembers which gpunb.toml the user has approved in each folder."""

import contextlib
from pathlib import Path

from ..errors import Failure
from ..sites import project_file
from ..sites.project import Project
from ..sites.project_file import ProjectFile
from . import store


def approve(file: ProjectFile) -> None:
    """It replaces that folder's earlier approval."""
    store.save("approved", str(file.project.root), file.digest)
    if not is_approved(file):
        folder = store.file_of("approved", "").parent
        raise Failure(
            f"The approval could not be saved in {folder}.", advice="Make that folder writable."
        )


def is_approved(file: ProjectFile) -> bool:
    return bool(store.load("approved", str(file.project.root)) == file.digest)


def was_ever_approved(root: Path) -> bool:
    return store.load("approved", str(root)) is not None


def approved_project(path: Path | None = None) -> Project | None:
    """That file's project, or the current folder's. A broken or unapproved one counts as none."""
    with contextlib.suppress(Failure):
        if (path := path or project_file.find()) and was_ever_approved(path.parent):
            file = project_file.read(path)
            return file.project if is_approved(file) else None
    return None
