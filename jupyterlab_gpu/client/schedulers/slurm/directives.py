"""Reads a job script's directives as sbatch does. It also obeys those of PBS and LSF."""

import re
from collections.abc import Iterator
from itertools import takewhile

from ..options import Option, directive_words
from .options import read_options

#: The name under which the line between the parts of a heterogeneous job is read.
NEXT_COMPONENT = "hetjob"

_OWN = ("#SBATCH", "#SLURM")
_OUTPUT = {"-o": "output", "-e": "error"}
# Of the options that sbatch translates, those that gpunb must know of. It reads the first kind
# that the script has, as far as its hundredth line of anything but comments.
_TRANSLATED = {
    "#BSUB": {"-J": "job-name", **_OUTPUT},
    "#PBS": {"-A": "account", "-J": "array", "-N": "job-name", "-t": "array", **_OUTPUT},
}
_TRANSLATED_LINES = 100

_PIECE = r"""\\.?|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_WORD = re.compile(rf"""\s*((?:{_PIECE}|[^\s#"'\\])+)""")


def directive_lines(script: str) -> list[str]:
    return [*own_lines(script), *_translated_lines(script)]


def script_options(script: str) -> list[Option]:
    """In the order in which they take effect. An option's value may be on the next line."""
    separators, words = [], []
    for line in own_lines(script):
        found = _words(line)
        if found and found[0].lower() in ("hetjob", "packjob"):
            separators.append(Option(NEXT_COMPONENT, "", (found.pop(0),)))
        words += found
    own = separators + read_options(words)
    ignores_others = any(option.name == "ignore-pbs" for option in own)
    return own if ignores_others else [*own, *_translated_options(script)]


def own_lines(script: str) -> list[str]:
    """Slurm's own directives, which count only before the first command."""
    head = takewhile(lambda line: line.strip()[:1] in ("", "#"), script.split("\n"))
    return [line for line in head if line.startswith(_OWN)]


def _translated_lines(script: str) -> list[str]:
    lines, commands = [], 0
    for line in script.split("\n"):
        commands += not line.startswith("#")
        if commands > _TRANSLATED_LINES:
            break
        lines.append(line)
    kinds = ([line for line in lines if line.startswith(prefix)] for prefix in _TRANSLATED)
    return next(filter(None, kinds), [])


def _translated_options(script: str) -> Iterator[Option]:
    for line in _translated_lines(script):
        names = next(names for prefix, names in _TRANSLATED.items() if line.startswith(prefix))
        words = _words(line)
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word[:2] in names:
                given = (word,) if word[2:] else (word, following)
                yield Option(names[word[:2]], word[2:] or following, given)


def _words(line: str) -> list[str]:
    """Quotes group, a backslash escapes, and a bare '#' begins a comment even within a word."""
    start = next(len(prefix) for prefix in (*_OWN, *_TRANSLATED) if line.startswith(prefix))
    return directive_words(line, start, _WORD, lambda word: re.sub(_PIECE, _unquoted, word))


def _unquoted(piece: re.Match[str]) -> str:
    text = piece[0]
    return text[1:] if text.startswith("\\") else re.sub(r"\\(.)", r"\1", text[1:-1])
