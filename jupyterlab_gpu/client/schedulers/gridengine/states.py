"""Reads the state of a Grid Engine job."""

from dataclasses import replace
from xml.etree import ElementTree

from ..queue import Job, State


def read_job(element: ElementTree.Element) -> Job:
    job = Job(element.findtext("JB_job_number", ""), element.findtext("JB_name", ""), State.QUEUED)
    letters = element.findtext("state", "")
    node = element.findtext("queue_name", "").partition("@")[2].partition(".")[0] or None
    if "d" in letters:
        return replace(job, state=State.ENDED, node=node, leaving=True)
    if "E" in letters:
        return replace(job, can_never_start=True, waiting_for=f"it is in the error state {letters}")
    if "q" not in letters:
        return replace(job, state=State.RUNNING, node=node)
    if "h" in letters:
        return replace(job, waiting_for="it is on hold until someone runs 'qrls'")
    return replace(job, waiting_for="waiting for a free slot")
