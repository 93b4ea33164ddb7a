"""Draws a series as one line of text."""

import math
from collections.abc import Sequence

from ...record.usage import MOST_POINTS

_BLOCKS, _ASCII = "▁▂▃▄▅▆▇█", "_.:-=+*#"


def marks_for(encoding: str | None) -> str:
    """The marks from lowest to highest, of those that a stream in that encoding can show."""
    can_show = _BLOCKS.encode(encoding or "ascii", "replace").decode(encoding or "ascii") == _BLOCKS
    return _BLOCKS if can_show else _ASCII


def chart(points: Sequence[float | None], top: float, marks: str) -> str:
    """A mark for each point, on a scale from 0 to `top`. One that was not measured is a blank."""

    def mark(point: float | None) -> str:
        if point is None:
            return " "
        level = math.floor(point / top * (len(marks) - 1) + 0.5) if top > 0 else 0
        return marks[max(0, min(level, len(marks) - 1))]

    return "".join(map(mark, points[:MOST_POINTS]))
