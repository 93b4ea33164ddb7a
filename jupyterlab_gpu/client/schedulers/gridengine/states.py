"""Reads the state of a Grid Engine job, which is a string of letters."""

from dataclasses import replace
from xml.etree import ElementTree

from ..queue import Job, State

USUAL_SUBMIT_LINES = (
    r"Your job \d+ \(.*\) has been submitted|\d+"
    r"|waiting for interactive job to be scheduled[ .]*"
    r"|Your interactive job \d+ has been successfully scheduled\."
    r"|Establishing .* session to host .*"
    r'|Your "qrsh" request could not be scheduled, try again later\.'  # qrsh.sh does
)

_SUSPENDED = {
    "S": "its queue is suspended, by an administrator, a calendar or a queue of higher priority",
    "T": "its node is over a threshold of load",
    "s": "someone suspended it, and 'qmod -usj {id}' resumes it",
    # Univa's and Altair's versions.
    "N": "a job of higher priority has preempted it",
    "P": "a job of higher priority has preempted it",
}


def read_job(element: ElementTree.Element) -> Job:
    job = Job(element.findtext("JB_job_number", ""), element.findtext("JB_name", ""), State.QUEUED)
    letters = element.findtext("state", "")
    node = element.findtext("queue_name", "").partition("@")[2].partition(".")[0] or None
    if "z" in letters:
        return replace(job, state=State.ENDED)
    if "d" in letters or "x" in letters:
        return replace(job, state=State.ENDED, node=node, leaving=True)
    if "q" not in letters and "w" not in letters:
        why = next((words for letter, words in _SUSPENDED.items() if letter in letters), "")
        why = why.format(id=job.id)
        return replace(job, state=State.RUNNING, node=node, suspended=bool(why), waiting_for=why)
    if "E" in letters:
        return replace(job, can_never_start=True, waiting_for=f"it is in the error state {letters}")
    if "h" in letters:
        until = "until a job that it depends on ends, or someone runs 'qrls'"
        return replace(job, waiting_for=f"it is on hold {until}")
    if "R" in letters:
        return replace(job, waiting_for="it was put back in the queue, to wait for a free slot")
    return replace(job, waiting_for="waiting for a free slot")
