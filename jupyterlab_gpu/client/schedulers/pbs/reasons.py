"""Puts the `comment` of a PBS job that waits into plain words."""

import re

from ..queue import WaitReason

_NEVER, _NOT_NOW = "Can Never Run: ", "Not Running: "
_NOUNS = {"ngpus": "GPUs", "ncpus": "cores", "mem": "memory", "vmem": "memory"}
# The first that matches is used.
_WORDS = (
    (r"queue not started", "the queue is closed for now"),
    (r"dedicated time", "it would not end before the cluster's maintenance; try a shorter --time"),
    (r"reservation|top job|backfill job", "nodes are being kept for a reservation or another job"),
    (r"strict sorted order|job_sort_formula", "jobs of higher priority are ahead of it"),
    (r"primetime", "its queue runs such jobs only at other hours"),
    (r"zero shares", "you have no share of the cluster"),
    (r"^(?!node).*\buser\b.*limit|limit.* user\b", "you are at your limit for running jobs"),
    (r"^(?!node).*\bgroup\b.*limit|limit.* group\b", "your group is at its limit"),
    (r"\bproject\b.*limit|limit.* project\b", "your project is at its limit"),
    (r"^(queue|server) .*limit|overall limit", "the queue is at its limit for running jobs"),
    (r"ineligible state", "the nodes that suit it are busy, down or offline"),
    (r"provision", "a node must first be set up for it"),
    (r"^PBS Error", "PBS could not start it, and will try again"),
    (r"node|too few free resources|can't preempt", "waiting for a node to come free"),
)


def explain(comment: str) -> WaitReason:
    if not comment:
        return WaitReason("waiting for PBS to consider it")
    if not comment.startswith((_NEVER, _NOT_NOW)):
        # A job that is put back keeps the comment of its run. Any other is the site's own.
        if comment.startswith("Job run at"):
            return WaitReason("it was put back in the queue")
        return WaitReason(f"waiting to start ({comment})")
    said = comment.partition(": ")[2]
    short_of = re.match(r"Insufficient amount of (queue |server )?resource: *(\S+)", said)
    # What a server or a queue has, such as licences, is often counted afresh on each pass.
    if comment.startswith(_NEVER) and not (short_of and short_of[1]):
        return WaitReason(
            f"{_why_never(short_of[2] if short_of else None)} ({said})", is_final=True
        )
    if short_of:
        name = short_of[2]
        wanted = _NOUNS.get(name) or (name if short_of[1] else f"a node with the right {name}")
        return WaitReason(f"waiting for {wanted} to come free ({said})")
    words = next((words for pattern, words in _WORDS if re.search(pattern, said, re.I)), None)
    return WaitReason(f"{words or 'PBS is keeping it waiting'} ({said})")


def _why_never(resource: str | None) -> str:
    if resource is None:
        return "PBS says that it can never run"
    return f"no node that it may use has the {_NOUNS.get(resource, resource)} that it asks for"
