"""Turns the record of a session's cells into text, for `gpunb logs --cells`."""

import itertools
from collections.abc import Iterable, Iterator
from datetime import datetime

from ...cells import run as runs
from ...cells.journal import Event
from ...cells.redraws import as_shown
from ...cells.run import Content, Run
from ...cells.words import WIDGET_DISPLAY, in_words

_GAP = "[gpunb: the middle of this output was too long to record.]\n"
_STATES = {
    runs.QUEUED: "[It had not started.]\n",
    runs.RUNNING: "[It had not finished.]\n",
    runs.SKIPPED: "[It was skipped.]\n",
    runs.LOST: "[Its kernel stopped before it had finished.]\n",
}


class Transcript:
    """Prints runs one after another, with a heading wherever the output turns to another."""

    def __init__(self) -> None:
        self._states: dict[str, str] = {}  # of the runs that have had a heading
        self._current: str | None = None
        self._at_margin = True
        self._redrawn: tuple[str, int] | None = None  # the widget on this line, and its width

    def so_far(self, all_runs: Iterable[Run], goes_on: bool) -> str:
        """Each run as its cell would show it. With `goes_on`, `more` takes over from here."""
        texts = []
        for run in all_runs:
            if not (goes_on and run.facts["state"] == runs.QUEUED):
                texts += [self._turn_to(run), *itertools.starmap(self._output, _as_left(run))]
                texts.append(self._state(run) if run.ended or not goes_on else "")
        return "".join(texts)

    def more(self, events: Iterable[Event]) -> str:
        return "".join(map(self._event, events))

    def _event(self, event: Event) -> str:
        run, kind, _, content = event
        if kind == runs.CLEAR:
            return self._end_line()
        if kind != runs.FACTS:
            return self._turn_to(run) + self._output(kind, content)
        state, before = content["state"], self._states.get(run.id)
        if state in (before, runs.QUEUED):
            return ""
        heading = self._turn_to(run) if before is None or state != runs.DONE else ""
        self._states[run.id] = state
        return heading + (self._state(run) if state in (runs.SKIPPED, runs.LOST) else "")

    def _turn_to(self, run: Run) -> str:
        if run.id == self._current:
            return ""
        space = self._end_line() + ("\n" if self._current else "")
        self._current, facts = run.id, run.facts
        title = f"{facts['path'] or 'A kernel with no notebook'}  [{facts['count'] or ' '}]"
        if run.id in self._states:
            return f"{space}=== {title}  continued\n"
        self._states[run.id] = facts["state"]
        sent = datetime.fromtimestamp(facts["sent"] / 1e6)
        code = "".join(f"| {line}\n" for line in facts["code"].splitlines())
        return f"{space}=== {title}  {sent:%Y-%m-%d %H:%M:%S}\n{code}"

    def _state(self, run: Run) -> str:
        return self._end_line() + _STATES.get(run.facts["state"], "")

    def _output(self, kind: str, content: Content) -> str:
        if kind == runs.STREAM:
            text = str(content["text"])
            start = self._end_line() if self._redrawn else ""
            self._at_margin = text.endswith("\n")
            return start + text
        if (runs.display_id(content) or "").startswith(WIDGET_DISPLAY):
            return self._widget(runs.display_id(content) or "", content["data"].get("text/plain"))
        return self._end_line() + (_GAP if kind == runs.GAP else f"{in_words(content)}\n")

    def _widget(self, display: str, text: str | None) -> str:
        """Draws a widget over its last state if that is the line before, as a text bar does."""
        if not text:  # it has been closed
            return ""
        if self._redrawn and self._redrawn[0] == display and "\n" not in text:
            shown = "\r" + text.ljust(self._redrawn[1])
        else:
            shown = self._end_line() + text
        self._redrawn, self._at_margin = ("" if "\n" in text else display, len(text)), False
        return shown

    def _end_line(self) -> str:
        was_at_margin, self._at_margin, self._redrawn = self._at_margin, True, None
        return "" if was_at_margin else "\n"


def _as_left(run: Run) -> Iterator[tuple[str, Content]]:
    """Its outputs with each display as last updated, and each progress bar as last drawn."""
    entries = [(entry.kind, entry.content) for entry in run.entries()]
    updates = {runs.display_id(each): each for kind, each in entries if kind == runs.UPDATE}
    shown = [(kind, each) for kind, each in entries if kind not in (runs.UPDATE, runs.CLEAR)]
    for (kind, _), group in itertools.groupby(shown, lambda pair: (pair[0], pair[1].get("name"))):
        contents = [content for _, content in group]
        if kind == runs.STREAM:
            yield kind, {"text": as_shown("".join(content["text"] for content in contents))}
        else:
            yield from ((kind, updates.get(runs.display_id(each), each)) for each in contents)
