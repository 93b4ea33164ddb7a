"""A scheduler's own options, as users give them in --scheduler-arg or in a job script."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..errors import Failure, bad_input

#: The name of a word that is neither an option nor the value of one.
STRAY = ""


class Option(NamedTuple):
    name: str  # the scheduler's full name for it, however it was spelt
    value: str
    words: tuple[str, ...]  # as it was given


class Rule(NamedTuple):
    """Options that gpunb cannot honour: it refuses them, or else warns that they have no effect."""

    names: tuple[str, ...]
    fault: str  # follows "The script" or "--scheduler-arg" in a sentence
    advice: str
    values: str = ".*"  # a pattern, if only some values are at fault
    refuses: bool = True

    def covers(self, option: Option) -> bool:
        return option.name in self.names and bool(re.fullmatch(self.values, option.value, re.S))


class Rules(NamedTuple):
    """One scheduler's rules, by where they apply."""

    always: tuple[Rule, ...] = ()  # to --scheduler-arg and to a job script's directives
    with_script: tuple[Rule, ...] = ()  # to --scheduler-arg, if the job is a user's own script
    without_script: tuple[Rule, ...] = ()  # to --scheduler-arg, for any other job


def last_value(options: Sequence[Option], *names: str) -> str | None:
    """The value that counts, since a later option replaces an earlier one."""
    return next((each.value for each in reversed(options) if each.name in names), None)


def words_without(options: Sequence[Option], name: str) -> list[str]:
    return [word for each in options if each.name != name for word in each.words]


def has_no_value(launcher: str, name: str) -> Failure:
    """The refusal of an option that would take the next one, or gpunb's own, for its value."""
    return bad_input(f"{launcher}'s option {name} has no value.", advice="Give it one.")


def directive_words(
    line: str, start: int, word: re.Pattern[str], unquote: Callable[[str], str]
) -> list[str]:
    """The words of a directive from `start`, as far as `word` matches. Refuses an open quote."""
    rest, words = line[start:], []
    while found := word.match(rest):
        words.append(unquote(found[1]))
        rest = rest[found.end() :]
    if rest.lstrip().startswith(("'", '"')):
        raise bad_input(
            "A directive has a quote that is not closed.", evidence=line, advice="Close it."
        )
    return words


# The rules that hold for every scheduler, each given its own names for the options.


def is_an_array(name: str, launcher: str) -> Rule:
    fault = "is a job array, and a session is one job"
    return Rule((name,), fault, f"Submit it on the cluster with {launcher}.")


def submits_nothing(*names: str, values: str = ".*") -> Rule:
    fault = "has an option with which gpunb's job would not be submitted"
    return Rule(names, fault, "Leave it out. --dry-run shows what is submitted.", values)


def has_a_stray_word() -> Rule:
    advice = "Give each option and each value a word of its own, and begin an option with '-'."
    return Rule((STRAY,), "has a word that is no option, nor the value of one", advice)


def asks_to_run_again(name: str, values: str = ".*") -> Rule:
    fault = "asks for the job to be requeued, but a session runs once"
    return Rule((name,), fault, "Submit it again if it is preempted.", values, refuses=False)


def names_input(name: str) -> Rule:
    fault = "names a file for standard input, which will be empty instead"
    return Rule((name,), fault, "Use '<' in the command.", "(?!/dev/null$).*", refuses=False)


def names_output(*names: str) -> Rule:
    fault = "names a file for output, which goes to the session's log instead"
    return Rule(names, fault, "'gpunb logs' prints it.", refuses=False)


def changes_directive_prefix(name: str, prefix: str) -> Rule:
    return Rule((name,), "changes what begins a directive", f"Begin them with '{prefix}'.")


def moves_the_job(name: str) -> Rule:
    return Rule((name,), "moves the job out of its session's folder", "Use --dir instead.")
