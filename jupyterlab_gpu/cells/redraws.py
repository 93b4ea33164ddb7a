"""Text that draws over itself, as a progress bar does with carriage returns."""

import re
from typing import Iterable

# Keras rubs its line out before it returns. Asking for the first keeps the search linear.
_RUBBED_OUT = re.compile("(?<!\b)\b+\r")


def collapse(text: str) -> str:
    """The same on a screen, and with the cursor in the same place, without what is drawn over."""
    if "\r" not in text:
        return text
    return "\n".join(map(_collapse_line, _RUBBED_OUT.sub("\r", text).split("\n")))


def as_shown(text: str) -> str:
    return "\n".join(_overlay(line.split("\r")) for line in collapse(text).split("\n"))


def _collapse_line(line: str) -> str:
    """The first part may continue a line of which we know nothing, so it stays."""
    if line.count("\r") < 2:
        return line
    first, *middle, last = line.split("\r")
    beneath = _overlay(middle)
    return "\r".join([first, last] if len(last) >= len(beneath) else [first, beneath, last])


def _overlay(parts: Iterable[str]) -> str:
    shown = ""
    for part in parts:
        shown = part + shown[len(part) :]
    return shown
