"""Remembers the gpunb.toml that is approved in each folder, and each session's project."""

import contextlib
import os
from pathlib import Path

from ..errors import Failure
from ..sites import project_file
from ..sites.project import FILE_NAME, Project
from ..sites.project_file import ProjectFile
from ..sites.site import Site, known_sites
from . import store

# Longer than a session is likely to be renewed for.
_SESSION_SECONDS = 180 * 86400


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


def sites_here() -> dict[str, Site]:
    """The sites that a word can name in the current folder."""
    return known_sites(approved_project())


def note_session(session_id: str, project: Project | None) -> None:
    if project:
        store.forget_older("session-projects", _SESSION_SECONDS)
        store.save("session-projects", session_id, str(project.root))


def of_session(session_id: str) -> Project | None:
    """The project from which this computer started it. It has no settings unless approved now."""
    root = store.load("session-projects", session_id)
    if not (isinstance(root, str) and os.path.lexists(path := Path(root, FILE_NAME))):
        return None
    return approved_project(path) or Project(path.parent)
