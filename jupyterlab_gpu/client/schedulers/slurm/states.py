"""Reads the state of a Slurm job."""

import re
from dataclasses import replace
from typing import NamedTuple

from ..queue import Job, State, WaitReason
from .reasons import explain

USUAL_SUBMIT_LINES = (
    r"Submitted batch job \d+( on cluster \S+)?|\d+(;\S+)?"
    r"|srun: job \d+ (queued and waiting for resources|has been allocated resources)"
    r"|srun: (Waiting for resource configuration|Nodes \S+ are ready for job)"
    r"|srun: Requested partition configuration not available now"
    r"|srun: Required node not available \(down, drained or reserved\)"  # the reason says these
)

# A state that says more than the job's reason does has its own words.
_QUEUED = {
    "PENDING": None,
    "EXPEDITING": None,
    "REQUEUED": None,
    "REQUEUE_FED": None,
    "REQUEUE_HOLD": "it was put back in the queue, on hold until someone runs 'scontrol release'",
    "SPECIAL_EXIT": "its exit status put it on hold until someone runs 'scontrol release'",
    "RESV_DEL_HOLD": "it is on hold, as its reservation has gone",
    "CONFIGURING": "its node is starting up",
    "POWER_UP_NODE": "its node is being switched on",
    "REVOKED": "another cluster of the federation has taken it",
}
_SUSPENDED = {
    "SUSPENDED": "an administrator or a job of higher priority has paused it",
    "STOPPED": "it was sent SIGSTOP, and 'scancel --signal=CONT {id}' resumes it",
}
_ENDINGS = {
    "COMPLETED": "completed",
    "FAILED": "error",
    "CANCELLED": "cancelled",
    "TIMEOUT": "time-limit",
    "DEADLINE": "deadline",
    "PREEMPTED": "preempted",
    "NODE_FAIL": "node-failure",
    "BOOT_FAIL": "node-failure",
    "OUT_OF_MEMORY": "out-of-memory",
}
# These hide the state in which a job ended, but its reason may tell.
_LEAVING = ("COMPLETING", "STAGE_OUT")
_ENDINGS_BY_REASON = {
    "TimeLimit": "time-limit",
    "NodeDown": "node-failure",
    "OutOfMemory": "out-of-memory",
    "NonZeroExitCode": "error",
}


class Row(NamedTuple):
    """A job's fields, as squeue, scontrol or sacct prints them."""

    id: str
    name: str
    state: str
    node: str = ""
    start: str = ""
    partition: str = ""
    node_count: str = ""
    reason: str = ""


def read_job(row: Row) -> Job:
    job = _in_its_state(row)
    count = re.match(r"\d+", row.node_count)  # a job that waits may have a range
    return replace(job, node_count=max(int(count[0]), 1)) if count else job


def _in_its_state(row: Row) -> Job:
    id, name, state, why = row.id, row.name, row.state, row.reason
    if state in _QUEUED:
        wait = explain(why) or WaitReason("Slurm is keeping it waiting")
        words = _QUEUED[state] or wait.words
        # With several partitions, the reason is that of only one.
        is_whole_story = "," not in row.partition
        return Job(
            id,
            name,
            State.QUEUED,
            waiting_for=words if why == "None" else f"{words} ({why})",
            can_never_start=wait.is_final and is_whole_story,
            # At submission this also stands in for reasons that pass, until the next pass.
            doubtful=why == "PartitionConfig" and is_whole_story,
            expected_start=float(row.start) if row.start.isdecimal() else None,
        )
    host = None if row.node in ("", "n/a") else row.node
    if state in _LEAVING:
        return Job(id, name, State.ENDED, host, leaving=True, ending=_ENDINGS_BY_REASON.get(why))
    if state in _ENDINGS:
        is_over_budget = state == "TIMEOUT" and why.replace("_", " ").startswith("Job is at or")
        ending = "allocation-spent" if is_over_budget else _ENDINGS[state]
        return Job(id, name, State.ENDED, host, ending=ending)
    if state in _SUSPENDED:
        words = _SUSPENDED[state].format(id=id)
        return Job(id, name, State.RUNNING, host, waiting_for=words, suspended=True)
    # RUNNING, RESIZING and SIGNALING. A state that we do not know is not final either.
    return Job(id, name, State.RUNNING, host)
