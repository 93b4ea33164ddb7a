"""Reads a user's own job script: its directives, and what is to run it."""

import re

from ..errors import bad_input
from . import SCHEDULERS
from .resources import Resources
from .scheduler import Scheduler


def check(text: str, name: str, scheduler: Scheduler, resources: Resources) -> None:
    """Refuses directives that would be ignored, be doubled by an option, or lose us the job."""
    own = scheduler.directives(text)
    others = [line for other in SCHEDULERS.values() for line in other.directives(text)]
    if others and not own:
        raise bad_input(
            f"{name} has directives for a scheduler that this site does not use.",
            evidence=others[0],
            advice="Remove them, and give the request as options.",
        )
    for line in own:
        for pattern, fault, advice in scheduler.refused_directives(resources):
            if re.search(pattern, line.partition(" #")[0]):
                raise bad_input(f"{name} {fault}.", evidence=line, advice=advice)


def interpreter(text: str, scheduler: Scheduler) -> list[str]:
    """The program that runs the script: by a directive, or else its first line, or else bash."""
    first = re.match(r"#! *(\S+)[ \t]*(.*)", text)
    named = list(filter(None, map(str.strip, first.groups()))) if first else ["bash"]
    return scheduler.script_shell(text) or named
