"""The one exception that reaches the user, and functions that help to word it."""

import difflib
import re
from collections.abc import Iterable

FAILED = 1
BAD_INPUT = 2
CANCELLED = 130

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Failure(Exception):
    """What failed, the evidence in its source's own words, and what to do next."""

    def __init__(self, what: str, *, evidence: str = "", advice: str, status: int = FAILED) -> None:
        super().__init__(what)
        self.what = what
        self.evidence = evidence.strip()
        self.advice = advice
        self.status = status


def bad_input(what: str, *, evidence: str = "", advice: str) -> Failure:
    return Failure(what, evidence=evidence, advice=advice, status=BAD_INPUT)


def say_which(what: str, choices: Iterable[str], example: str) -> Failure:
    """For arguments that fit several sessions. `example` is the command for one of them."""
    return bad_input(what, evidence="\n".join(choices), advice=f"Say which: {example}")


def one_of(words: Iterable[str]) -> str:
    """`a, b or c`."""
    *others, last = words
    return f"{', '.join(others)} or {last}" if others else last


def suggest(wrong: str, names: Iterable[str]) -> str:
    """Advice for a name that is not among `names`: the nearest one, or else all of them."""
    valid = sorted(names)
    if nearest := difflib.get_close_matches(wrong.lower(), valid, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(valid)}." if valid else "There are none to choose from."


def tail(text: str, lines: int = 15) -> str:
    """The last lines that are not blank."""
    return "\n".join([line for line in text.splitlines() if line.strip()][-lines:])


def printable(text: str) -> str:
    """The text without escape sequences, or the stand-ins for bytes that were not UTF-8."""
    return _ESCAPES.sub("", text).encode("utf-8", "replace").decode()
