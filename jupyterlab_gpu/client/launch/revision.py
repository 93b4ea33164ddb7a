"""Asks git which commit a project's code is at."""

import subprocess
from pathlib import Path

from ..sites.project import Project

_GIT_SECONDS = 10


def revision_of(project: Project | None) -> tuple[str | None, bool]:
    """The commit, and whether the project's files differ from it. None if git cannot say."""
    # On a Mac with no developer tools, running git opens a dialog.
    if not (project and any((p / ".git").exists() for p in (project.root, *project.root.parents))):
        return None, False
    try:
        # The second name fails for a folder that merely lies inside some repository.
        commit = _git(project.root, "rev-parse", "HEAD", "HEAD:./").split()[0]
        changes = _git(project.root, "status", "--porcelain", "--untracked-files=normal", "--", ".")
    except (OSError, subprocess.SubprocessError):
        return None, False
    return commit, bool(changes)


def _git(folder: Path, *words: str) -> str:
    options = ("--no-optional-locks", "-c", "core.fsmonitor=", "-C", str(folder))
    done = subprocess.run(
        ["git", *options, *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_SECONDS,
        check=True,
    )
    return done.stdout.decode(errors="replace")
