"""Has the login node make and settle the copies of a project in which batch jobs run."""

import json
from collections.abc import Iterable
from typing import Any

from .. import shell
from ..errors import Failure, tail
from . import payload
from .login_node import LoginNode


def make(
    node: LoginNode,
    python: str | None,
    folder: str,
    name: str,
    files: Iterable[str],
    folders: Iterable[str],
    subfolder: str,
) -> str:
    """Copies those parts of the project at `folder`, and returns the full path of the copy."""
    node.ensure_payload()
    order = {"do": "make", "project": folder, "name": name, "subfolder": subfolder}
    sessions = f"{node.survey.state_dir}/sessions"
    answer = _ask(node, python, order, sessions=sessions, files=[*files], folders=[*folders])
    if "root" not in answer:
        raise Failure(
            f"The project could not be copied for its job, in {folder}/.gpunb.",
            evidence=answer["problem"],
            advice="Check your quota there, and that you can write in that folder. Leave data "
            "out with the 'ignore' key of gpunb.toml. No job was submitted.",
        )
    return str(answer["root"])


def settle(node: LoginNode, python: str | None, folder: str, unwanted: str | None) -> list[str]:
    """Settles each copy whose record is closed, and returns what the user should be told.

    `folder` is as the `dir` setting. `unwanted` names a copy that may have no record.
    """
    afresh = bool(shell.variables(folder))
    found = node.run(f"find_copies {shell.path(folder)}", login_shell=True, afresh=afresh)
    if not found.has("folder"):
        return []
    node.ensure_payload()
    answer = _ask(node, python, {"do": "settle"}, project=found["folder"], unwanted=unwanted)
    if "news" not in answer:
        return [f"Results may be left in {found['folder']}/.gpunb/jobs: {answer['problem']}"]
    return list(answer["news"])


def _ask(node: LoginNode, python: str | None, order: dict[str, str], **more: Any) -> dict[str, Any]:
    code = shell.word(f"{node.survey.state_dir}/payload/{payload.digest()}")
    line = shell.encode(json.dumps({**order, **more}, ensure_ascii=False) + "\n")
    call = f"tend_copies {code} {shell.path(python or '')}"
    text = node.run(call, login_shell=True, data=line).get("answer") or ""
    try:
        return dict(json.loads(text))
    except ValueError:
        return {"problem": tail(text, 3) or "its Python was killed"}
