"""Reads options as qsub does, from a command line or from a job script's directives."""

import re
from collections.abc import Iterator, Sequence

from ..options import STRAY, Option, directive_words, has_no_value

PREFIX = "#PBS"

_TAKE_A_VALUE = "aAcCejJklmMNopPqrRStuvW"
_QUOTED = r""""[^"]*"|'[^']*'"""
# How -l and -W find each `name=value` in their lists. Only the values of -W may have bare commas.
_ITEMS = {
    "-l": re.compile(rf"preempt_targets\s*=.*|[^=,\s]*\s*=\s*(?:{_QUOTED}|[^,\s])*|[^,\s]+", re.S),
    "-W": re.compile(rf"(?=[^,\s])(?:{_QUOTED}|,(?!\s*\w+\s*=)|[^,])+"),
}
_PIECE = re.compile(rf"{_QUOTED}|\\.?")
_WORD = re.compile(rf"""\s*(?!#)((?:{_PIECE.pattern}|[^\s"'\\])+)""")


def read_options(words: Sequence[str]) -> list[Option]:
    """Each item in a list of -l or -W becomes an option of its own."""
    rest, options = list(words), []
    while rest:
        word = rest.pop(0)
        if word.startswith("--"):
            options.append(Option(word, "", (word,)))
        elif len(word) < 2 or not word.startswith("-"):
            options.append(Option(STRAY, word, (word,)))
        else:
            options += _read_letters(word[1:], rest)
    return options


def named_values(options: Sequence[Option], name: str = "-l") -> dict[str, str]:
    """What -l or -W sets, by each name in lower case. A later value replaces an earlier one."""
    return {key_of(each): unquoted(each.value.partition("=")[2]) for each in _named(options, name)}


def key_of(option: Option) -> str:
    """The resource that one -l names, or the attribute of one -W."""
    return option.value.partition("=")[0].strip().lower()


def unquoted(value: str) -> str:
    """The value of a resource, from which qsub takes the kind of quote that comes first."""
    quote = re.search("[\"']", value)
    return value.strip().replace(quote[0], "") if quote else value.strip()


def directive_lines(script: str) -> list[str]:
    """Those before the first command. One that ends in a backslash is joined to the next line."""
    lines, found = iter(script.split("\n")), []
    for line in lines:
        if line.lstrip().startswith(PREFIX):
            while line.rstrip().endswith("\\"):
                line = line.rstrip()[:-1] + next(lines, "")
            found.append(line.lstrip())
        elif line.strip()[:1] not in ("", "#") and not line.startswith(":"):
            break
    return found


def script_options(script: str) -> list[Option]:
    """The directives' options. Of two for one resource only the first is kept, as in qsub."""
    options: list[Option] = []
    for line in directive_lines(script):
        for option in read_options(_words(line)):
            if option.name != "-l" or key_of(option) not in named_values(options):
                options.append(option)
    return options


def _named(options: Sequence[Option], name: str) -> Iterator[Option]:
    return (each for each in options if each.name == name)


def _read_letters(letters: str, rest: list[str]) -> Iterator[Option]:
    """Reads a word such as `-Vq`, and takes the last letter's value from `rest` if it must."""
    for index, letter in enumerate(letters):
        name = f"-{letter}"
        if letter not in _TAKE_A_VALUE:
            yield Option(name, "", (name,))
            continue
        value = letters[index + 1 :]
        if not (value or rest):
            raise has_no_value("qsub", name)
        value = value or rest.pop(0)
        items = _ITEMS[name].findall(value) if name in _ITEMS else []
        yield from (Option(name, item, (name, item)) for item in items or [value])
        return


def _words(line: str) -> list[str]:
    """Quotes group, a backslash outside them escapes, and a word that begins with '#' ends it."""
    return directive_words(line, len(PREFIX), _WORD, lambda word: _PIECE.sub(_plain, word))


def _plain(piece: re.Match[str]) -> str:
    return piece[0][1:] if piece[0].startswith("\\") else piece[0][1:-1]
