"""Reads options as qsub and qrsh do, from a command line or from a job script's directives."""

import re
from collections.abc import Iterator, Sequence

from ..options import STRAY, Option

# Every other option takes one word. Those of Univa's and Altair's versions are here too.
_NO_VALUE = {
    *("-clear", "-cwd", "-h", "-hard", "-help", "-inherit", "-noshell", "-nostdin", "-notify"),
    *("-soft", "-terse", "-V", "-verbose", "-verify"),
}
_SEVERAL_VALUES = {"-pe", "-binding", "-adds", "-mods", "-clears"}


def read_options(words: Sequence[str]) -> list[Option]:
    rest, options = list(words), []
    while rest:
        name, values = rest.pop(0), []
        if not name.startswith("-"):
            options.append(Option(STRAY, name, (name,)))
            continue
        # A value can begin with a dash only as a priority does, or a range of slots.
        while rest and name not in _NO_VALUE and not re.match(r"-\D", rest[0]):
            values.append(rest.pop(0))
            if name not in _SEVERAL_VALUES:
                break
        options.append(Option(name, " ".join(values), (name, *values)))
    return options


def directive_lines(script: str) -> list[str]:
    """The `#$` lines, anywhere in the script. `#$NAME` is taken for a command in a comment."""
    return re.findall(r"(?m)^#\$[ \t-].*", script)


def script_options(script: str) -> list[Option]:
    """The directives' options. A '#' always begins a comment, and an open quote is dropped."""
    options = []
    for line in directive_lines(script):
        words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", line[2:].partition("#")[0])
        options += read_options([re.sub("[\"']", "", word) for word in words])
    return options


def requested_resources(options: Sequence[Option]) -> Iterator[str]:
    """The names in each `-l` that the job must get. Those after -soft are only wishes."""
    is_hard = True
    for option in options:
        is_hard = {"-hard": True, "-soft": False}.get(option.name, is_hard)
        if option.name == "-l" and is_hard:
            yield from resource_names(option.value)


def resource_names(request: str) -> list[str]:
    return [item.partition("=")[0] for item in re.split(r"[,\s]+", request) if item]
