"""Reads the state of an LSF job, and how it ended."""

import re
import time
from dataclasses import replace

from ....job.lsf_details import Details, was_killed_on_request
from ..queue import Job, State
from .reasons import why_pending, why_suspended

USUAL_SUBMIT_LINES = (
    r"Job <\d+> is submitted to (default )?queue <\S+>\.|Job will be scheduled after .*"
    r"|.* not responding \.\.\. still trying|.*LSF is .* Please wait ?\.*"  # the wait says these
)

_DISPATCHED = {
    "PROV": "its node is being switched on",
    "WAIT": "it waits on its node for the jobs that it was sent there with",
}
_ENDINGS = {
    "RUNLIMIT": "time-limit",
    "DEADLINE": "deadline",
    "MEMLIMIT": "memory-limit",
    "SWAP": "memory-limit",
    "CPULIMIT": "cpu-time-limit",
    "PROCESSLIMIT": "other-limit",
    "THREADLIMIT": "other-limit",
    "LOAD": "other-limit",
    "WINDOW": "other-limit",
    "OWNER": "cancelled",
    "ADMIN": "cancelled",
    "FORCE_OWNER": "cancelled",
    "FORCE_ADMIN": "cancelled",
    "REQUEUE_OWNER": "cancelled",
    "REQUEUE_ADMIN": "cancelled",
    "BUCKET_KILL": "cancelled",
    "PREEMPT": "preempted",
    "RC": "preempted",  # a cloud has taken its node back
    "REQUEUE_RC": "preempted",
    "ORPHAN_SYSTEM": "dependency",
    "CWD_NOTEXIST": "not-started",
    "PRE_EXEC_FAIL": "not-started",
    "ZOMBIE": "node-failure",
    "REMOVE_HUNG_JOB": "node-failure",
}
_END = "Done successfully|Exited"


def read_job(details: Details) -> Job:
    job = Job(details.id, details.field("Job Name"), State.QUEUED)
    state = details.field("Status")
    if state in ("PEND", "PSUSP"):
        wait, now = why_pending(job.id, details.section("PENDING REASONS")), time.time()
        start = details.time_of("Will be started|Job will start", now)
        return replace(
            job, waiting_for=wait.words, can_never_start=wait.is_final, expected_start=start
        )
    if state in _DISPATCHED:
        return replace(job, waiting_for=_DISPATCHED[state])
    if state in ("DONE", "EXIT"):
        return ended_job(details)
    job = _with_nodes(job, details)
    if state == "ZOMBI":  # killed while its node was out of reach, where it may still run
        return replace(job, state=State.ENDED, leaving=True, ending="node-failure")
    if state == "UNKWN":
        return replace(job, state=State.UNKNOWN, waiting_for="LSF has lost touch with its node")
    if state in ("USUSP", "SSUSP"):
        why = why_suspended(job.id, details.section("SUSPENDING REASONS"))
        return replace(job, state=State.RUNNING, suspended=True, waiting_for=why)
    return replace(job, state=State.RUNNING)  # a state that we do not know is not final either


def has_ended(history: Details) -> bool:
    """Whether `bhist -l`, which gives no state, shows an end that no new start has followed."""
    last = history.event(f"{_END}|Pending|Dispatched|Starting|Running")
    return bool(re.match(_END, last))


def ended_job(details: Details) -> Job:
    job = _with_nodes(Job(details.id, details.field("Job Name"), State.ENDED), details)
    end = details.event(_END)
    status = re.match(r"Exited with exit code (\d+)", end)
    signal = re.match(r"Exited by (?:LSF )?signal (\d+)", end)
    job = replace(
        job,
        exit_status=int(status[1]) if status else 0 if end.startswith("Done") else None,
        signal=int(signal[1]) if signal else None,
    )
    return replace(job, ending=_ending(details, job))


def _ending(details: Details, job: Job) -> str | None:
    if term := re.search(r"\bTERM_([A-Z_]+)", details.event(f"Completed <|(?:{_END}).*TERM_")):
        return _ENDINGS.get(term[1], "error")
    if was_killed_on_request(details):
        return "cancelled"
    if _ran_to_its_limit(details):
        # LSF's relatives give no reason. Work may take the warning, and end in its own way.
        return "time-limit" if job.signal or (job.exit_status or 0) > 128 else None
    if job.exit_status == 0:
        return "completed"
    return "error" if job.exit_status else None


def _ran_to_its_limit(details: Details) -> bool:
    now, limit = time.time(), details.run_limit()
    started, ended = details.started_at(now), details.time_of(_END, now)
    return bool(limit and started and ended and ended - started >= limit - 1)


def _with_nodes(job: Job, details: Details) -> Job:
    """Adds the job's nodes. Each is listed once for each of its slots, or as `4*name`."""
    started = details.event(r"(?:\[\d+\] )?(?:[Ss]tarted|[Dd]ispatched) ")
    listed = re.search(r"(?:<[^<>]+> ?)+", started)
    nodes = re.findall(r"<(?:\d+\*)?([^<>.]+)", listed[0]) if listed else []
    return replace(job, node=nodes[0], node_count=len(set(nodes))) if nodes else job
