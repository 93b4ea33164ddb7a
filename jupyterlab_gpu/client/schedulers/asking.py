"""How a scheduler's code runs a command on the login node, and what it gets back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..errors import Failure, tail

Command = tuple[str, ...]


@dataclass(frozen=True)
class Answer:
    """A command's exit status, and its output and errors together."""

    status: int
    text: str


#: Runs a command on the login node.
Ask = Callable[[Command], Answer]


def no_answer(title: str, answer: Answer) -> Failure:
    advice = "Check the cluster's status page, and try again later."
    return Failure(f"{title} did not answer.", evidence=tail(answer.text, 3), advice=advice)


# These name functions in scripts/login_node/reading.sh.


def only_lines(pattern: str, command: Command) -> Command:
    """That command, with the lines that do not match left on the login node."""
    return ("only_lines", pattern, *command)


def only_records(start: str, pattern: str, command: Command) -> Command:
    """The same for records of several lines, each of which begins with a line like `start`."""
    return ("only_records", start, pattern, *command)


def for_each(values: Iterable[str], command: Command) -> Command:
    """That command once for each value, which takes the place of its `{}`, all in one call.

    It fails if any of them does.
    """
    return ("for_each", " ".join(values), *command)
