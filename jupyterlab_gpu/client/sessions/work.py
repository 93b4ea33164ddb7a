"""What `gpunb submit` is to run, checked before a job is queued for it."""

import re
from dataclasses import replace
from pathlib import Path

from .. import shell
from ..errors import bad_input
from ..sites.request import JobScript, Request, Work
from .cluster import Cluster

_LARGEST_SCRIPT = 1024 * 1024
_QUOTE = (
    "A path is from your home folder there, or from --dir. Quote a '~' that means the cluster's."
)


def with_notebook(cluster: Cluster, request: Request, name: str) -> Request:
    facts = _locate(cluster, request, name, 1)
    if "file" not in facts:
        raise bad_input(f"There is no notebook {name} on {cluster.host}.", advice=_QUOTE)
    return replace(request, work=Work(notebook=facts["file"]))


def with_script(cluster: Cluster, request: Request, name: str, arguments: list[str]) -> Request:
    """It is the cluster's file of that name, or else this computer's."""
    facts = _locate(cluster, request, name, _LARGEST_SCRIPT + 1)
    folder = facts["folder"]
    if "file" in facts:
        text, origin = facts["text"], facts["file"]
        folder = folder if request.dir else origin.rpartition("/")[0] or "/"
    else:
        text, origin = _read_here(name, cluster), f"{name} from this computer"
    if len(text) > _LARGEST_SCRIPT or "\0" in text or not text.strip():
        raise bad_input(
            f"{origin} is not a job script.", advice="To run a program, put it after '--'."
        )
    text = re.sub("\r\n?", "\n", text.removeprefix("\ufeff"))
    script = JobScript(origin, text, folder, f"{cluster.state_dir}/sessions")
    return replace(request, work=Work(tuple(arguments), script=script))


def _read_here(name: str, cluster: Cluster) -> str:
    try:
        with Path(name).expanduser().open("rb") as file:
            return file.read(_LARGEST_SCRIPT + 1).decode("utf-8", "surrogateescape")
    except (OSError, RuntimeError) as error:
        what = f"There is no script {name} on {cluster.host}, or on this computer."
        raise bad_input(what, advice=_QUOTE) from error


def _locate(cluster: Cluster, request: Request, name: str, size: int) -> dict[str, str]:
    start = shell.word(request.start_in) if request.start_in else "~"
    folder = shell.path(request.dir or ".")
    facts = dict(cluster.run(f"locate {start} {folder} {shell.path(name)} {size}", profile=True))
    if "folder" not in facts:
        raise bad_input(
            f"The folder {request.dir} cannot be entered on {cluster.host}.", advice=_QUOTE
        )
    return facts
