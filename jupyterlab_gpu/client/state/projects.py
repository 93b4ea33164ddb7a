"""Remembers the gpunb.toml that is approved in each folder, and where each project is used."""

import contextlib
import os
from pathlib import Path

from ..errors import Failure
from ..sites import project_file
from ..sites.project import FILE_NAME, Project
from ..sites.project_file import ProjectFile
from ..sites.request import LoginSettings
from ..sites.site import Site, known_sites
from . import known, store
from .known import KnownSession

# Longer than a session is likely to be renewed for.
_SESSION_SECONDS = 180 * 86400


def approve(file: ProjectFile) -> None:
    """Approves the file as it is now, in place of that folder's earlier approval."""
    store.save("approved", str(file.project.root), file.text)
    if not is_approved(file):
        folder = store.file_of("approved", "").parent
        raise Failure(
            f"The approval could not be saved in {folder}.", advice="Make that folder writable."
        )


def is_approved(file: ProjectFile) -> bool:
    return approved_text(file.project.root) == file.text


def approved_text(root: Path) -> str | None:
    text = store.load("approved", str(root))
    return text if isinstance(text, str) else None


def approved_project(path: Path | None = None) -> Project | None:
    """That file's project, or the current folder's. A broken or unapproved one counts as none."""
    with contextlib.suppress(Failure):
        if (path := path or project_file.find()) and approved_text(path.parent) is not None:
            file = project_file.read(path)
            return file.project if is_approved(file) else None
    return None


def sites_here() -> dict[str, Site]:
    """The sites that a word can name in the current folder."""
    return known_sites(approved_project())


def note_session(session_id: str, project: Project | None, folder: str | None = None) -> None:
    """Notes which project a session is from. `folder` is the project's place on the cluster."""
    if project:
        store.forget_older("session-projects", _SESSION_SECONDS)
        store.save("session-projects", session_id, {"root": str(project.root), "dir": folder})


def of_session(session_id: str) -> Project | None:
    """The project from which this computer started it. It has no settings unless approved now."""
    root = root_of_session(session_id)
    if not (root and os.path.lexists(path := Path(root, FILE_NAME))):
        return None
    return approved_project(path) or Project(path.parent)


def root_of_session(session_id: str) -> str | None:
    return _of_session(session_id).get("root")


def dir_of_session(session_id: str) -> str | None:
    return _of_session(session_id).get("dir")


def live_sessions(project: Project) -> list[KnownSession]:
    """Those that this computer started from it."""
    live = (each for each in known.remembered() if each.is_live)
    return [each for each in live if root_of_session(each.id) == str(project.root)]


def note_use(project: Project, login: LoginSettings, folder: str) -> str | None:
    """Notes that it uses that folder. Returns the root of any other project that did last."""
    key = [login.host, login.user, folder.removeprefix("~/").rstrip("/")]
    last = store.load("project-places", key)
    if last == str(project.root):
        return None
    store.save("project-places", key, str(project.root))
    return last if isinstance(last, str) and os.path.exists(Path(last, FILE_NAME)) else None


def _of_session(session_id: str) -> dict[str, str | None]:
    facts = store.load("session-projects", session_id)
    return facts if isinstance(facts, dict) else {}
