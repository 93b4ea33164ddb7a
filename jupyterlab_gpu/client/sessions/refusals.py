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


def never_starts(node: LoginNode, record: Record, job: Job) -> Failure:
    why = scheduler_of(record).explain_wait(job, node.ask).waiting_for
    advice = "Change the request, or mend what it names, and try again."
    if folder := record.description.missing_folder:
        advice = f"There was no folder {folder} for its output: make that first. {advice}"
    return Failure(
        f"Job {job.id} can never start: {why}.",
        evidence=_what_is_allowed(node, record),
        advice=advice,
    )


def rejected(node: LoginNode, record: Record, words: str) -> Failure:
    """`words` are the scheduler's own."""
    scheduler = scheduler_of(record)
    if scheduler.no_answer_pattern and re.search(scheduler.no_answer_pattern, words):
        return no_answer(scheduler.title, Answer(1, words))
    dry_run = "--dry-run shows what is submitted. " * (record.number == 1)  # `renew` has none
    return Failure(
        f"{scheduler.title} did not accept the job.",
        evidence=f"{words}\n\n{_what_is_allowed(node, record)}",
        advice=f"Change the request and try again. {dry_run}"
        f"'{node.login.command_line('gpus')}' shows what is free.",
    )


def _what_is_allowed(node: LoginNode, record: Record) -> str:
    """The rule that the request breaks, if that can be found, and what the cluster offers."""
    scheduler, description = scheduler_of(record), record.description
    resources, lines = Resources.from_request(description.request), []
    ask = functools.cache(node.ask)  # both may read all of the cluster's nodes
    # A script's directives are not in the record, and they may choose other rules.
    if not description.runs_script and (
        rule := scheduler.broken_rule(resources, node.survey.user, ask)
    ):
        lines.append(f"{rule.reason} {rule.advice}")
    if choices := scheduler.describe_choices(ask, resources.scheduler_args):
        lines.append(f"This cluster offers:\n{choices}")
    return "\n\n".join(lines)
