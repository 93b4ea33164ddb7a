"""Puts LSF's reasons for keeping a job waiting, or suspended, into plain words."""

import re
from collections.abc import Sequence

from ..queue import WaitReason

# LSF gives a reason for each group of nodes. The first here that fits any is the most telling.
_PENDING = {
    "invalid or never satisfied": WaitReason(
        "it depends on a job that did not end as required", is_final=True
    ),
    "no longer satisfies .*LIMIT": WaitReason(
        "its queue no longer allows that many cores", is_final=True
    ),
    "not satisfiable": WaitReason("no node has as much as it asks for", is_final=True),
    "suspended by .* while pending": WaitReason("it is on hold until someone runs 'bresume {id}'"),
    "dependency condition": WaitReason("waiting for a job that it depends on"),
    "specified start time": WaitReason("waiting for the time that it was told to start at"),
    "pre-exec": WaitReason("a command that runs before it has failed, so LSF will try again"),
    "Unable to (access|set|determine|open)|initialization failed": WaitReason(
        "it could not be started on a node, so LSF will try again"
    ),
    "queue is inactivated": WaitReason("the queue is closed for now"),
    "will not finish": WaitReason("it could not end in time if it started now"),
    r"limit defined on|\buser.*(limit|not enough)|per-user|job group": WaitReason(
        "it would pass a limit on what you or your group may use at once"
    ),
    "queue has (reached|not enough)": WaitReason("the queue is full"),
    r"(?<![a-z])n?gpus?(?![a-z])": WaitReason("waiting for a GPU to come free"),
    r"\((mem|swp)\)": WaitReason("waiting for memory to come free"),
    "slot|enough (processors|hosts)|affinity": WaitReason("waiting for cores to come free"),
    "exclusive": WaitReason("waiting for a node, as a job has or wants one to itself"),
    "reserv": WaitReason("waiting for resources that are in use or reserved"),
    "requirements? not satisfied|no suitable hosts|same type": WaitReason(
        "no node fits its request just now, and perhaps none ever will"
    ),
    "threshold|is low|too many": WaitReason("its nodes are too busy"),
    "closed|locked|unavailable|unreachable|unable to reach": WaitReason(
        "its nodes are closed or down"
    ),
    "waiting for (re-?)?scheduling|not ready for scheduling|postponed|Just started": WaitReason(
        "waiting for LSF to consider it"
    ),
}
# These are of nodes that it could not have had anyway.
_BESIDE_THE_POINT = "Not specified in job submission|Not usable to the queue|not used by the queue"
_SUSPENDED = {
    "by (the )?user": "it was stopped by its owner, and 'bresume {id}' resumes it",
    "admin": "an administrator has paused it",
    "preempt": "a job of higher priority has preempted it",
    "window": "its queue is closed at this time of day",
    "load|paging|_COND": "its node is too busy",
    "re-scheduling": "it has been resumed, and waits for LSF to let it go on",
    "LIMIT was reached|DEADLINE": "it has reached one of its limits",
}


def why_pending(id: str, lines: Sequence[str]) -> WaitReason:
    """The most telling reason, followed by LSF's own words, which a site's guide may explain."""
    reasons = [_bare(line) for line in lines if not re.search(_BESIDE_THE_POINT, line)]
    for pattern, wait in _PENDING.items():
        if reason := next((each for each in reasons if re.search(pattern, each, re.I)), None):
            # Other nodes may have a reason that passes.
            is_final = wait.is_final and len(reasons) == 1
            return WaitReason(f"{wait.words.format(id=id)} ({reason})", is_final)
    return WaitReason("LSF is keeping it waiting" + (f" ({reasons[0]})" if reasons else ""))


def why_suspended(id: str, lines: Sequence[str]) -> str:
    reason = _bare(lines[0]) if lines else ""
    fitting = (words for pattern, words in _SUSPENDED.items() if re.search(pattern, reason, re.I))
    return next(fitting, "").format(id=id) or f"LSF has paused it ({reason or 'no reason given'})"


def _bare(line: str) -> str:
    return re.sub(r"(: \d+ hosts?)?[; ]*$", "", line)
