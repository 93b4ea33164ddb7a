"""Shortens text that draws over itself, as a progress bar does with carriage returns."""

import re
from typing import Iterable

# Keras erases its line with backspaces before the carriage return. Matching only from the first
# backspace keeps the search linear.
_BACKSPACES_THEN_RETURN = re.compile("(?<!\b)\b+\r")


def collapse(text: str) -> str:
    """Removes what is drawn over, without changing what a screen shows or where its cursor ends."""
    if "\r" not in text:
        return text
    return "\n".join(map(_collapse_line, _BACKSPACES_THEN_RETURN.sub("\r", text).split("\n")))


def as_shown(text: str) -> str:
    """The text as a screen ends up showing it, with no carriage returns."""
    return "\n".join(_overlay(line.split("\r")) for line in collapse(text).split("\n"))


def _collapse_line(line: str) -> str:
    """Collapses one line. Its first part stays, as it may continue text that we have not seen."""
    if line.count("\r") < 2:
        return line
    first, *middle, last = line.split("\r")
    beneath = _overlay(middle)
    return "\r".join([first, last] if len(last) >= len(beneath) else [first, beneath, last])


def _overlay(parts: Iterable[str]) -> str:
    """Writes each part over those before it, from the left margin."""
    shown = ""
    for part in parts:
        shown = part + shown[len(part) :]
    return shown
