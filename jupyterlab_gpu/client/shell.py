"""Quotes users' text for bash. No other module does."""

import re
import shlex
from collections.abc import Iterable

_HOME = re.compile(r"~([A-Za-z0-9_][A-Za-z0-9._-]*)?(/|\Z)")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z_][A-Za-z0-9_]*)\})")


def word(text: str) -> str:
    return shlex.quote(text)


def words(texts: Iterable[str]) -> str:
    return " ".join(map(word, texts))


def path(text: str) -> str:
    """One word in which a leading `~` and each `$NAME` expand, and nothing else does."""
    home = _HOME.match(text)
    position = home.end() if home else 0
    parts = [text[:position]]
    for variable in _VARIABLE.finditer(text, position):
        parts += [_literal(text[position : variable.start()]), f'"${{{_name(variable)}}}"']
        position = variable.end()
    return "".join([*parts, _literal(text[position:])]) or "''"


def variables(text: str) -> list[str]:
    """The names that `path` would expand."""
    return [_name(variable) for variable in _VARIABLE.finditer(text)]


def encode(script: str) -> bytes:
    """A script as bytes. Arguments that were not UTF-8 keep the bytes that they came as."""
    return script.encode("utf-8", "surrogateescape")


def _name(variable: re.Match[str]) -> str:
    return variable[1] or variable[2]


def _literal(text: str) -> str:
    return word(text) if text else ""
