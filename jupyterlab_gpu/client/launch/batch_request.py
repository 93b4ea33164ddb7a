"""Makes the request for `gpunb submit`, and checks what it is to run before a job is queued."""

import posixpath
import re
from dataclasses import fields, replace
from pathlib import Path

from ...record.contents import BATCH
from ..errors import bad_input, one_of
from ..remote.login_node import FoundFile, LoginNode
from ..schedulers import queueing
from ..schedulers.resources import Resources
from ..sites.request import JobScript, Request, Work
from ..sites.site import Site

_LARGEST_SCRIPT = 1024 * 1024
_QUOTE = (
    "A path is from your home folder there, or from --dir. Quote a '~' that means the cluster's."
)
_IN_PROJECT = "In a project, a path is from the current folder. Ignored files are not sent."


def batch_request(site: Site, has_script: bool) -> Request:
    """The site's request as a batch job, with no work in it yet."""
    request = replace(site.request(), kind=BATCH, idle_timeout=None)
    if request.project:
        here, root = Path.cwd().resolve(), request.project.root.resolve()
        if here.is_relative_to(root):
            request = replace(request, subfolder="/".join(here.relative_to(root).parts))
    batch_launchers = dict.fromkeys(filter(None, (each.batch_launcher for each in queueing())))
    if request.launch and request.launch not in batch_launchers:
        if "launch" not in site.flags:  # the site's choice is for notebooks
            request = replace(request, launch=None)
        elif has_script:
            what = f"Only {one_of(batch_launchers)} can read a script."
            raise bad_input(what, advice="Leave --launch out.")
    if not has_script:
        return request
    # The site's usual GPU and partition would override the script's own, or be added to them.
    asked = site.asked_for()
    given = {each.name: asked[each.name] for each in fields(Resources) if asked.get(each.name)}
    usual_account = None if "account" in given else request.resources.account
    message = tuple(filter(None, [site.settings.get("warning")]))  # the rest are of its partition
    return replace(
        request, resources=Resources(**given), usual_account=usual_account, warnings=message
    )


def with_notebook(node: LoginNode, request: Request, name: str, is_dry_run: bool) -> Request:
    """Gives the request a notebook on the cluster to run."""
    path = _find(node, request, name, 1).path
    if is_dry_run and request.copy and Path(name).is_file():
        path = posixpath.join(_current_folder_there(request), name)
    if path is None:
        what = f"There is no notebook {name} on {node.survey.host}."
        raise bad_input(what, advice=_IN_PROJECT if request.copy else _QUOTE)
    return replace(request, work=Work(notebook=path))


def with_script(
    node: LoginNode, request: Request, name: str, arguments: list[str], is_dry_run: bool
) -> Request:
    """Gives the request a job script to run: the cluster's file of that name, or else ours."""
    found = _find(node, request, name, _LARGEST_SCRIPT + 1)
    folder = found.folder
    if is_dry_run and request.copy and Path(name).is_file():  # which the push would have sent
        found = replace(found, path=None)
    if found.path:
        text, origin = found.text, found.path
        folder = folder if request.dir or request.project else origin.rpartition("/")[0] or "/"
    else:
        text, origin = _read_here(name, node.survey.host, request), f"{name} from this computer"
    if len(text) > _LARGEST_SCRIPT or "\0" in text or not text.strip():
        raise bad_input(
            f"{origin} is not a job script.", advice="To run a program, put it after '--'."
        )
    text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
    script = JobScript(
        origin, text, folder, f"{node.survey.state_dir}/sessions", found.path or name
    )
    return replace(request, work=Work(tuple(arguments), script=script))


def _read_here(name: str, host: str, request: Request) -> str:
    try:
        with Path(name).expanduser().open("rb") as file:
            return file.read(_LARGEST_SCRIPT + 1).decode("utf-8", "surrogateescape")
    except (OSError, RuntimeError) as error:
        what = f"There is no script {name} on {host}, or on this computer."
        raise bad_input(what, advice=_IN_PROJECT if request.copy else _QUOTE) from error


def _current_folder_there(request: Request) -> str:
    """In a project, the cluster's folder that stands for this computer's current one."""
    if not request.project:
        return ""
    root = request.copy.folder if request.copy else request.start_in
    return f"{root}/{request.subfolder}".rstrip("/")


def _find(node: LoginNode, request: Request, name: str, size: int) -> FoundFile:
    if start := _current_folder_there(request):
        # An ignored folder is made there with the copy, and a dry run has pushed nothing.
        return node.find_file(start, ".", name, size) or FoundFile(start, None, "")
    found = node.find_file(request.start_in, request.dir or ".", name, size)
    if found is None:
        what = f"The folder {request.dir} cannot be entered on {node.survey.host}."
        raise bad_input(what, advice=_QUOTE)
    return found
