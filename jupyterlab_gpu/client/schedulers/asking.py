"""How a scheduler's code runs a command on the login node, and what it gets back."""

from collections.abc import Callable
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
