"""Keeps the record's text of each widget true. The kernel gives it once, when a bar is at 0%."""

import contextlib
import html
import itertools
import re
from typing import Dict, Iterator, List, Mapping, Optional, Set

from ....cells import run as runs
from ....cells.redraws import as_shown
from ....cells.run import Content, Run
from ....cells.words import WIDGET_DISPLAY, WIDGET_VIEW, in_words
from .states import WidgetStates, references

_BAR_WIDTH = 20
_MAX_CHARACTERS = 20_000
_TAG = re.compile(r"<[^<>]*>")


class WidgetTexts:
    """Adds an update to a run whenever the text of a widget that it displays has changed."""

    def __init__(self, widgets: WidgetStates, all_runs: Mapping[str, Run]) -> None:
        self._widgets = widgets
        self._runs = all_runs
        self._shown_by: Dict[str, Set[str]] = {}  # runs' ids, by displayed widget
        self._part_of: Dict[str, Set[str]] = {}  # displayed widgets, by each that is within them
        self._texts: Dict[str, int] = {}  # the hash of what was last recorded
        self._newly_shown: Set[str] = set()

    def follow(self, run: Run, content: Content) -> Content:
        """Returns a display as it should be recorded: a widget's gets an id, for its updates."""
        comm = widget_of(content)
        if comm not in self._widgets.open or runs.display_id(content):
            return content
        self._shown_by.setdefault(comm, set()).add(run.id)
        self._texts.pop(comm, None)
        self._newly_shown.add(comm)
        return dict(content, transient={"display_id": WIDGET_DISPLAY + comm})

    def record(self) -> None:
        outdated, self._newly_shown = self._newly_shown, set()
        for comm in self._widgets.take_changed():
            outdated |= self._part_of.pop(comm, set())
        for comm in outdated & self._shown_by.keys() if self._widgets.is_complete else ():
            # A widget's state may be anything, and must not stop the rest of the record.
            with contextlib.suppress(TypeError, LookupError, AttributeError, RecursionError):
                self._record(comm)

    def _record(self, comm: str) -> None:
        parts: Set[str] = set()
        text = _text_of(self._widgets, comm, parts)
        for part in parts & self._widgets.open.keys():
            self._part_of.setdefault(part, set()).add(comm)
        display = WIDGET_DISPLAY + comm
        shown_by = filter(None, map(self._runs.get, self._shown_by[comm]))
        owners = [run for run in shown_by if run.has_display(display)]
        if text is not None and hash(text) != self._texts.get(comm):
            self._texts[comm] = hash(text)
            view = {"model_id": comm, "version_major": 2, "version_minor": 0}
            data = {"text/plain": text[-_MAX_CHARACTERS:], WIDGET_VIEW: view}
            for run in owners:
                update = {"data": data, "metadata": {}, "transient": {"display_id": display}}
                # With a newer date, a run that has ended would seem to have unsaved output.
                run.add(runs.UPDATE, run.changed, update)
        if not owners or comm not in self._widgets.open:
            del self._shown_by[comm]
            self._texts.pop(comm, None)


def widget_of(content: Content) -> str:
    """The comm id of the widget that a display shows. Empty for any other display."""
    view = (content.get("data") or {}).get(WIDGET_VIEW)
    return str(view.get("model_id", "")) if isinstance(view, dict) else ""


def _text_of(widgets: WidgetStates, comm: str, parts: Set[str]) -> Optional[str]:
    """What a widget shows. It adds to `parts` those that it looked at.

    None for a control, such as a text box: what the user enters may be a password.
    """
    if comm in parts:
        return None
    parts.add(comm)
    widget = widgets.open.get(comm)
    if widget is None:
        return ""
    state, model = widget.traits, str(widget.traits.get("_model_name"))
    if widget.captured:
        return "\n".join(_captured_text(widgets, widget.captured.outputs, parts))
    if "children" in state:
        children = (_text_of(widgets, child, parts) for child in references(state["children"]))
        texts = [text for text in children if text is not None]
        return (" " if model == "HBoxModel" else "\n").join(filter(None, texts)) if texts else None
    if model in ("IntProgressModel", "FloatProgressModel"):
        return f"{state.get('description', '')} {_bar(state)}".strip()
    if model in ("HTMLModel", "LabelModel"):
        value = str(state.get("value"))
        text = html.unescape(_TAG.sub("", value)) if model == "HTMLModel" else value
        return text.replace("\u2007", " ").strip()  # tqdm pads with figure spaces
    return None


def _captured_text(widgets: WidgetStates, outputs: List[Content], parts: Set[str]) -> Iterator[str]:
    for stream, group in itertools.groupby(outputs, lambda output: output.get("name")):
        if stream:
            text = "".join("".join(output["text"]) for output in group)
            yield as_shown(text[-_MAX_CHARACTERS:]).rstrip("\n")
            continue
        for output in group:
            inner = _text_of(widgets, widget_of(output), parts) if widget_of(output) else None
            if inner != "":
                yield inner or in_words(output)


def _bar(state: Content) -> str:
    low, value, high = (state.get(name) or 0 for name in ("min", "value", "max"))
    try:
        full = min(max(int(_BAR_WIDTH * (value - low) / (high - low)), 0), _BAR_WIDTH)
    except (ArithmeticError, TypeError, ValueError):  # an empty range, or an infinite one
        full = 0
    return f"|{'#' * full:{_BAR_WIDTH}}|"
