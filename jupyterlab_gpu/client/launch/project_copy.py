"""Gives a batch job its own copy of the project, so that it runs the code as it was submitted."""

import posixpath
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..errors import Failure
from ..events import Notice
from ..remote import project_copies
from ..remote.login_node import LoginNode
from ..sessions.find import all_sessions
from ..sites.request import ProjectCopy, Request


def planned_copy(request: Request, folder: str) -> Request:
    """Names the job's copy of the project at `folder`. Nothing is made yet."""
    place = f"{folder}/.gpunb/jobs/{secrets.token_hex(4)}/{posixpath.basename(folder)}"
    return replace(request, copy=ProjectCopy(folder, place))


def as_if_copied(request: Request) -> Request:
    """The request with a made-up copy, for a dry run, which does not learn the full path."""
    if not (request.project and request.dir):
        return request
    return planned_copy(request, posixpath.normpath(request.dir.removeprefix("~/")))


def make_copy(
    node: LoginNode, request: Request, files: Iterable[str], folders: Iterable[str]
) -> Request:
    copy = request.copy
    assert copy
    root = project_copies.make(
        node, request.python, copy.folder, copy.name, files, folders, request.subfolder
    )
    warnings = (*request.warnings, *_warn_of_full_paths(request, node.survey.home, files))
    return replace(request, copy=replace(copy, root=root), warnings=warnings)


@contextmanager
def removing_copy_on_failure(node: LoginNode, request: Request) -> Iterator[None]:
    """Removes the request's copy if the block fails, unless its job may be live."""
    try:
        yield
    except BaseException:
        if request.copy:
            with suppress(Failure):
                settle_closed(node, request, request.copy.name)
        raise


def settle_jobs(node: LoginNode, request: Request) -> None:
    """Puts in the project's folder the results of its jobs that were killed before they could.

    It also removes their copies, and says where any job has had to keep two versions of a file.
    """
    if any(record.description.project_copy for record in node.survey.records):
        all_sessions(node)  # which closes the records of those that have gone
    settle_closed(node, request)


def settle_closed(node: LoginNode, request: Request, unwanted: str | None = None) -> None:
    """As `settle_jobs`, but asks no scheduler, so only for jobs that have been seen to end."""
    if request.project and request.dir:
        for text in project_copies.settle(node, request.python, request.dir, unwanted):
            node.caller.view.show(Notice(text, warning=True))


def _warn_of_full_paths(request: Request, home: str, files: Iterable[str]) -> list[str]:
    """Warns if the work names the project's own folder, or code in it, by a full path."""
    assert request.copy
    assert request.work
    folder, script = request.copy.folder, request.script
    lines = re.sub(r"(?m)^\s*#.*", "", script.text) if script else ""
    text = "\n".join([*request.work.words, lines])
    spellings = {folder}
    if folder.startswith(f"{home}/"):
        spellings |= {start + folder[len(home) :] for start in ("~", "$HOME", "${HOME}")}
    if (request.dir or "").startswith("$"):
        spellings.add(str(request.dir).rstrip("/"))
    pattern = rf"""(?<![\w/])(?:{"|".join(map(re.escape, spellings))})(/[^\s"';&|)]*)?(?![\w.-])"""
    for named in re.finditer(pattern, text):
        path = (named[1] or "").strip("/")
        if not path or any(f"{each}/".startswith(f"{path}/") for each in files):
            return [
                f"{named[0]} is outside the job's copy of the project, so later pushes change it. "
                "Use a relative path."
            ]
    return []
