"""Lays sessions out for `gpunb list`: live ones first, and ended ones folded."""

import textwrap
from collections import Counter
from dataclasses import dataclass

from ..errors import printable
from .output import columns

_LONGEST_NAME = 24
_LONGEST_COMMAND, _LONGEST_FOLDED_COMMAND = 120, 40
_MOST_UNWANTED = 5
_MOST_FOLDED = 3
# In the order in which they move to the note when the terminal is too narrow, with their words.
_MOVABLE = {"JOB": "job {}", "NODE": "on {}", "SITE": "at {}", "GPUS": "GPUs {}"}


@dataclass(frozen=True)
class Row:
    id: str
    name: str | None
    site: str
    state: str
    note: str
    attached: str | None = None
    job: str | None = None
    node: str | None = None
    gpus: str | None = None
    time_left: str | None = None
    has_ended: bool = False
    #: Why it ended, if that was the user's wish and there is no more to say.
    wanted_ending: str | None = None
    reason: str | None = None  # why it ended, in a word, whoever's wish that was
    command: str | None = None
    note_has_command: bool = False


def table(rows: list[Row], width: int | None, way_to_all: str | None) -> str:
    """Lays out `rows`, given oldest first. With `way_to_all`, a command, ended ones are folded."""
    labels = _labels(rows)
    live = [row for row in rows if not row.has_ended]
    ended = [row for row in reversed(rows) if row.has_ended]
    unwanted = [row for row in ended if not row.wanted_ending][:_MOST_UNWANTED]
    shown = [*live, *(unwanted if way_to_all else ended)]
    lines = _lines(shown, labels, width) if shown else ["No session is live."]
    if folded := [row for row in ended if row not in shown]:
        summary = _summary(folded, labels)
        lines += ["", *_wrapped(summary, width), f"To see them: {way_to_all}"]
    return "\n".join(lines)


def _labels(rows: list[Row]) -> dict[str, str]:
    """What to call each: its name if that will do as an argument, and else its id."""
    everyone = Counter(row.name for row in rows)
    living = Counter(row.name for row in rows if not row.has_ended)

    def label(row: Row) -> str:
        name, rivals = row.name or "", everyone if row.has_ended else living
        fits = 0 < len(name) <= _LONGEST_NAME and name.isprintable()
        return name if fits and rivals[name] == 1 else row.id

    return {row.id: label(row) for row in rows}


def _lines(rows: list[Row], labels: dict[str, str], width: int | None) -> list[str]:
    """The heading and rows. A note that does not fit goes under its row, as do such columns."""
    cells = [_cells(row, labels[row.id]) for row in rows]
    headings = [each for each in cells[0] if any(row[each] for row in cells)]
    moved: list[str] = []
    for movable in [*_MOVABLE, None]:
        kept = [each for each in headings if each not in moved]
        grid = columns([kept, *([row[each] or "-" for each in kept] for row in cells)]).split("\n")
        widest = max(map(len, grid))
        if not (width and movable and widest > width):
            break
        moved.append(movable)
    lines, has_notes_beside = [], False
    for line, row, its_cells in zip(grid[1:], rows, cells, strict=True):
        facts = [_MOVABLE[each].format(its_cells[each]) for each in moved if its_cells[each]]
        note = printable("; ".join(filter(None, [", ".join(facts), _note(row)])))
        whole = f"{line:{widest}}  {note}".rstrip()
        if width and max(len(whole), widest + len("  NOTE")) > width:
            lines += [line, *_wrapped(note, width, indent="    ")]
        else:
            lines.append(whole)
            has_notes_beside = True
    return [f"{grid[0]:{widest}}  NOTE" if has_notes_beside else grid[0], *lines]


def _cells(row: Row, label: str) -> dict[str, str | None]:
    return {
        "SESSION": label,
        "SITE": row.site,
        "STATE": row.state,
        "JOB": row.job,
        "NODE": row.node,
        "GPUS": row.gpus,
        "TIME LEFT": row.time_left,
        "ATTACHED": row.attached,
    }


def _note(row: Row) -> str:
    """The row's note, after a batch job's command unless the note already has that."""
    if not row.command or row.note_has_command:
        return row.note
    return f"run {_shortened(row.command, _LONGEST_COMMAND)}: {row.note}"


def _shortened(command: str, length: int) -> str:
    line = " ".join(printable(command).split())
    return line if len(line) <= length else f"{line[: length - 3]}..."


def _summary(folded: list[Row], labels: dict[str, str]) -> str:
    def outcome(row: Row) -> str:
        command = f": {_shortened(row.command, _LONGEST_FOLDED_COMMAND)}" if row.command else ""
        return f"{labels[row.id]} ({row.wanted_ending or row.reason or 'ended'}{command})"

    named = list(map(outcome, folded[:_MOST_FOLDED]))
    rest = len(folded) - len(named)
    return f"Ended in the last day: {', '.join(named)}{f' and {rest} more' if rest else ''}."


def _wrapped(text: str, width: int | None, indent: str = "") -> list[str]:
    if not width:
        return [text]
    parts = textwrap.wrap(text, max(width - len(indent), 20), break_on_hyphens=False)
    return [indent + part for part in parts]
