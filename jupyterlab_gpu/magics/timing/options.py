"""Splits %gputime's line and cell into its options, its set-up and the statements to time."""

import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from IPython.core.error import UsageError

from .runs import Plan

_USAGE = (
    "Usage: %gputime [-n LOOPS] [-r RUNS] [-t SECONDS] [--cold] [--on cpu,cuda | --profile] [-o] "
    "STATEMENT [--vs STATEMENT]..."
)
MOST_STATEMENTS = 26  # each is named by a letter

_SWITCH = r"(-o|--cold|--profile|--)(?:\s+|$)"
_WITH_VALUE = r"(-[nrt]|--on\b)[=\s]*((?:,\s*|\S)*)\s*"
_WHOLE_NUMBER = (r"0*[1-9][0-9]{0,11}", "a whole number above 0")
_DEVICE = r"(?:cpu|cuda(?::[0-9]{1,4})?)"
# For each option, the pattern of its value, and how an error describes it.
_OPTION_VALUES = {
    "-n": _WHOLE_NUMBER,
    "-r": _WHOLE_NUMBER,
    "-t": (r"(?=.*[1-9])[0-9]{0,6}\.?[0-9]{1,6}", "seconds above 0, such as 5 or 0.5"),
    "--on": (f"{_DEVICE}(?:,{_DEVICE})*", "devices with commas between, such as cpu,cuda"),
}
_EXCLUSIVE = (
    ("--vs", "--on"),
    ("--profile", "--vs"),
    ("--profile", "--on"),
    ("--profile", "--cold"),
)

# Strings, comments and shell lines are matched only so that a word inside them is passed over.
_WORD_IN_CODE = re.compile(
    r"""(\"\"\"|''')(?:\\.|[^\\])*?\1 | (["'])(?:\\.|[^\\\n])*?\2 | \#[^\n]* | ^[ \t]*![^\n]*
    | (?<!\S)(?P<word>--(?:vs|cold|profile|on)|-[nrt](?=\s+[\d.]))(?!\S)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class Options(NamedTuple):
    set_up: str
    statements: List[str]
    plan: Optional[Plan]  # None to run a cell once
    devices: List[str]
    profile: bool
    returns_result: bool


def parse(line: str, cell: Optional[str]) -> Options:
    """Reads the leading options. The code is left as it was typed."""
    given, code = _leading_options(line)
    on_line = _split_at_vs(code)
    if cell is None:
        set_up, statements = "", on_line
    else:
        set_up, statements = on_line[0], _split_cell(cell) + on_line[1:]
    if len(statements) > 1:
        given["--vs"] = ""
        if not all(map(_has_code, statements)):
            raise UsageError("--vs goes between two pieces of code, as in: %gputime f(x) --vs g(x)")
        if len(statements) > MOST_STATEMENTS:
            raise UsageError(f"--vs can compare {MOST_STATEMENTS} statements at most.")
    elif cell is None and not code:
        raise UsageError(f"There is nothing to time. {_USAGE}")
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            raise UsageError(f"{one} and {other} do not go together. Use one at a time.")
    loops, runs = (int(given[flag]) if flag in given else None for flag in ("-n", "-r"))
    plan = Plan(loops, runs, float(given.get("-t", Plan().budget)), "--cold" in given)
    repeats = cell is None or given.keys() - {"-o", "--profile"}
    devices = list(dict.fromkeys(filter(None, given.get("--on", "").split(","))))
    return Options(
        set_up, statements, plan if repeats else None, devices, "--profile" in given, "-o" in given
    )


def _leading_options(line: str) -> Tuple[Dict[str, str], str]:
    """Each option with its value, and the rest of the line."""
    given: Dict[str, str] = {}
    rest = line.strip()
    while rest.startswith("-") and rest.split()[0] != "--vs":
        match = re.match(f"{_SWITCH}|{_WITH_VALUE}", rest)
        if not match:
            raise UsageError(f"{rest.split()[0]} is not an option. {_USAGE}")
        rest, flag = rest[match.end() :], match.group(1) or match.group(2)
        if flag == "--":
            break
        given[flag] = re.sub(r"\s", "", match.group(3) or "")
        if flag in _OPTION_VALUES and not re.fullmatch(_OPTION_VALUES[flag][0], given[flag]):
            raise UsageError(f"{flag} needs {_OPTION_VALUES[flag][1]}. {_USAGE}")
    return given, rest


def _split_cell(cell: str) -> List[str]:
    """Splits a cell where --vs starts a line. Elsewhere it may be another magic's."""
    marks = [m for m in _words_in(cell) if m.group() == "--vs" and _starts_line(cell, m.start())]
    return _pieces(cell, marks)


def _split_at_vs(code: str) -> List[str]:
    marks = _words_in(code)
    for mark in marks:
        if mark.group() != "--vs" and not code.startswith("%"):
            raise UsageError(f"{mark.group()} goes before the code. {_USAGE}")
    return [piece.strip() for piece in _pieces(code, [m for m in marks if m.group() == "--vs"])]


def _words_in(code: str) -> "List[re.Match[str]]":
    return [match for match in _WORD_IN_CODE.finditer(code) if match.group("word")]


def _starts_line(text: str, at: int) -> bool:
    return not text[:at].rpartition("\n")[2].strip()


def _pieces(code: str, marks: "List[re.Match[str]]") -> List[str]:
    """The code before, between and after the marks."""
    first, *rest = (
        code[start:end]
        for start, end in zip([0, *(m.end() for m in marks)], [*(m.start() for m in marks), None])
    )
    return [first, *(piece.lstrip(" \t") for piece in rest)]


def _has_code(text: str) -> bool:
    return any(line.partition("#")[0].strip() for line in text.splitlines())
