"""Explains a job that the scheduler has rejected, or will never start."""

import functools
import re

from ...record.snapshot import Record
from ..errors import Failure
from ..remote.login_node import LoginNode
from ..schedulers.asking import Answer, no_answer
from ..schedulers.queue import Job
from ..schedulers.resources import Resources
from .session import scheduler_of

# Words of a refusal that the list of partitions, with their GPUs and limits, could help with.
_ABOUT_RESOURCES = re.compile(
    r"gpu(?!nb)|gres\b|resource\b|partition|queue|feature|constraint|memory|\bcpu|processor|\bcores"
    r"|time ?limit|walltime|run ?limit|no node|node (configuration|count)|never run",
    re.I,
)


def never_starts(node: LoginNode, record: Record, job: Job) -> Failure:
    why = scheduler_of(record).explain_wait(job, node.ask).waiting_for
    advice = "Change the request, or mend what it names, and try again."
    if folder := record.description.missing_folder:
        advice = f"There was no folder {folder} for its output: make that first. {advice}"
    return Failure(
        f"Job {job.id} can never start: {why}.",
        evidence=_what_is_allowed(node, record, why),
        advice=advice,
    )


def rejected(node: LoginNode, record: Record, words: str) -> Failure:
    """The failure of a job that the scheduler refused, with these `words`."""
    scheduler = scheduler_of(record)
    if scheduler.no_answer_pattern and re.search(scheduler.no_answer_pattern, words):
        return no_answer(scheduler.title, Answer(1, words))
    dry_run = "--dry-run shows what is submitted. " * (record.number == 1)  # `renew` has none
    return Failure(
        f"{scheduler.title} did not accept the job.",
        evidence=f"{words}\n\n{_what_is_allowed(node, record, words)}",
        advice=f"Change the request and try again. {dry_run}"
        f"'{node.login.command_line('gpus')}' shows what is free.",
    )


def _what_is_allowed(node: LoginNode, record: Record, why: str) -> str:
    """The rule that the request breaks, if that can be found, and what the cluster offers.

    The offers are left out if neither a rule nor `why`, the refusal, has to do with them.
    """
    scheduler, description = scheduler_of(record), record.description
    resources, lines = Resources.from_request(description.request), []
    ask = functools.cache(node.ask)  # both may read all of the cluster's nodes
    # A script's directives are not in the record, and they may choose other rules.
    if not description.runs_script and (
        rule := scheduler.broken_rule(resources, node.survey.user, ask)
    ):
        lines.append(f"{rule.reason} {rule.advice}")
    is_relevant = lines or _ABOUT_RESOURCES.search(why)
    if is_relevant and (choices := scheduler.describe_choices(ask, resources.scheduler_args)):
        lines.append(f"This cluster offers:\n{choices}")
    return "\n\n".join(lines)
