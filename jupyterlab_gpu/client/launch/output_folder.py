"""Finds a missing folder for a job script's output, which would fail its job with no word."""

import posixpath
import re

from ..remote.login_node import LoginNode
from ..schedulers.scheduler import Scheduler
from ..sites.request import Request


def missing_output_folder(node: LoginNode, scheduler: Scheduler, request: Request) -> str | None:
    script = request.script
    if script is None:
        return None
    paths = scheduler.output_files(request.resources, script.text)
    for folder in dict.fromkeys(
        _folder_of(path, script.folder, node.survey.home) for path in paths
    ):
        if folder != script.folder and node.ask(("test", "-d", folder)).status:
            return folder
    return None


def missing_folder_warning(folder: str, scheduler: Scheduler) -> str:
    """Words the warning. It is no error, as the folder may be on the nodes alone."""
    unless = ", unless this scheduler does that itself" * scheduler.may_make_output_folder
    return (
        f"There is no folder {folder} for the job's output. Make it before the job starts{unless}."
    )


def _folder_of(path: str, start: str, home: str) -> str:
    """As much of the path's folder as has no pattern for the scheduler to fill in."""
    fixed = re.split("[%$]", path)[0]
    whole = home + fixed[1:] if fixed.startswith("~/") else posixpath.join(start, fixed)
    return posixpath.normpath(posixpath.dirname(whole))
