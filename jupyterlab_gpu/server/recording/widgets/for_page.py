"""Gives a page a run's recorded output, with its widgets as they now are."""

import json
from typing import Callable, Iterator

from ....cells import run as runs
from ....cells.run import Run
from ....cells.words import WIDGET_DISPLAY, WIDGET_VIEW
from .text import widget_of

#: An entry for pages only: the last text of a widget that no longer exists.
_LAST_TEXT = "widget_text"


def lines_for_page(run: Run, after: int, is_live: Callable[[str], bool]) -> Iterator[bytes]:
    """A run's entries `after` a moment, with each widget's latest text in its display.

    A widget that no longer exists is only its text, as a page would show an error for it.
    """
    marker = WIDGET_VIEW.encode()
    updates = (each for each in run.entries() if each.kind == runs.UPDATE and marker in each.line)
    latest = {runs.display_id(each.content): each.content for each in updates}
    for entry in run.entries(after):
        content = entry.content if marker in entry.line else {}
        comm, kind, display = widget_of(content), entry.kind, runs.display_id(content) or ""
        if not comm:
            yield entry.line
            continue
        if display.startswith(WIDGET_DISPLAY):
            content = {"data": latest.get(display, content)["data"], "metadata": {}}
            kind = _LAST_TEXT if kind == runs.UPDATE else kind
        if is_live(comm):
            is_needed = kind != _LAST_TEXT
        else:
            data = {name: each for name, each in content["data"].items() if name != WIDGET_VIEW}
            content = dict(content, data=data, **({"widget": comm} if kind == _LAST_TEXT else {}))
            is_needed = kind == _LAST_TEXT or any(data.values())
        if is_needed:
            yield json.dumps({"type": kind, "content": content}).encode()
