"""Checks the options that a user gives the scheduler directly, before a job is queued."""

import re
from collections.abc import Iterator, Sequence

from .. import shell
from ..errors import bad_input
from . import SCHEDULERS
from .options import Option, Rule
from .resources import Resources
from .scheduler import Scheduler


def review_arguments(
    scheduler: Scheduler, resources: Resources, launcher: str | None, has_script: bool
) -> list[str]:
    """Refuses what would break the session. Returns a warning for what would be ignored."""
    options = scheduler.read_options(resources.scheduler_args, launcher)
    rules = scheduler.argument_rules(options, has_script)
    return list(_apply(rules, options, "--scheduler-arg"))


def review_script(scheduler: Scheduler, resources: Resources, text: str, name: str) -> list[str]:
    """The same for a job script, which must also be meant for this scheduler."""
    others = [
        line
        for other in SCHEDULERS.values()
        for line in other.directives(text)
        # One of its own kind may come too late in the script for it, though not for another.
        if re.match(r"#(\w+|\$)\s*-", line) and not scheduler.directives(line)
    ]
    if others and not scheduler.directives(text):
        raise bad_input(
            f"{name} has directives for a scheduler that this site does not use.",
            evidence=others[0],
            advice="Remove them, and give the request as options.",
        )
    warnings = _apply(scheduler.script_rules(resources), scheduler.script_options(text), name)
    return [*warnings, *(f"{name} {fault}" for fault in scheduler.script_faults(text))]


def _apply(rules: Sequence[Rule], options: Sequence[Option], source: str) -> Iterator[str]:
    for rule in rules:
        if option := next(filter(rule.covers, options), None):
            given = shell.words(option.words)
            if rule.refuses:
                raise bad_input(f"{source} {rule.fault}.", evidence=given, advice=rule.advice)
            yield f"{source} {rule.fault} ({given}). {rule.advice}"
