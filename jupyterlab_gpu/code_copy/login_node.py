"""What the client has done on the login node: a request on stdin, and the answer on stdout."""

import os
import sys
from typing import Any, Dict, List, Optional

from . import filling, layout, settling

_MOST_NEWS = 10


def main() -> None:
    request = layout.loads(sys.stdin.buffer.readline())
    order = request.pop("do")
    try:
        answer = _make(**request) if order == "make" else _settle(**request)
    except OSError as error:
        answer = {"problem": str(error)}
    sys.stdout.buffer.write(layout.dumps(answer))


def _make(
    project: str, name: str, sessions: str, files: List[str], folders: List[str], subfolder: str
) -> Dict[str, Any]:
    copy = layout.Copy(f"{project}/{layout.JOBS}/{name}")
    filling.make(copy, sessions, files, [*folders, subfolder])
    os.makedirs(os.path.join(project, subfolder), exist_ok=True)  # a script is submitted from it
    return {"root": copy.inside(copy.top)}


def _settle(project: str, unwanted: Optional[str]) -> Dict[str, Any]:
    failures = settling.settle_finished(project, unwanted)
    news = settling.take_news(project)
    if len(news) > _MOST_NEWS:
        news[_MOST_NEWS:] = [f"{len(news) - _MOST_NEWS:,} more are kept under such names."]
    return {"news": [*failures, *news]}
