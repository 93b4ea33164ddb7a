"""Reads the state of a PBS job from its attributes."""

import re
from dataclasses import replace

from ..queue import Job, State
from .qstat import Attributes
from .reasons import explain

JOB_ID = r"[0-9]{1,19}(?:\[[0-9]*\])?(?:\.[A-Za-z0-9][A-Za-z0-9_.-]*)?"
#: The attributes that `read_job` needs, as a pattern.
STATE_ATTRIBUTES = (
    "Job_Name|job_state|substate|comment|queue|exec_host|Exit_status"
    "|Hold_Types|depend|Execution_Time|Keep_Files"
)

# Substates.
_ON_ITS_WAY = {"41": "its node is being prepared", "71": "its node is being set up for it"}
_BEING_PUT_BACK = ("60", "61", "62", "63")
_PREEMPTED, _DELETED, _LIVE_ELSEWHERE = "45", "91", "94"

# PBS's own exit statuses. With any other below 0, it could not start the job.
_ENDINGS = {
    -4: "node-failure",
    -14: "node-failure",
    -20: "node-failure",
    -24: "core-limit",
    -25: "core-limit",
    -26: "memory-limit",
    -27: "memory-limit",
    -28: "cpu-time-limit",
    -29: "time-limit",
}
_LIMITS = {
    "walltime": "time-limit",
    "cput": "cpu-time-limit",
    "mem": "memory-limit",
    "vmem": "memory-limit",
    "ncpus": "core-limit",
}


def read_job(id: str, facts: Attributes) -> Job:
    job = Job(id, facts.get("Job_Name", ""), State.QUEUED)
    letter, substate = facts.get("job_state", ""), facts.get("substate", "")
    if letter == "Q":
        words, is_final = explain(facts.get("comment", ""))
        return replace(job, waiting_for=words, can_never_start=is_final)
    if letter == "H":
        return _held(job, facts)
    if why := _other_wait(letter, substate, facts):
        return replace(job, waiting_for=why)
    hosts = [chunk.partition("/")[0] for chunk in facts.get("exec_host", "").split("+")]
    job = replace(job, node=hosts[0].partition(".")[0] or None, node_count=len(set(hosts)))
    if letter in ("E", "F", "X", "M"):
        return _ended(replace(job, state=State.ENDED, leaving=letter == "E"), facts)
    if letter in ("S", "U"):
        words = _why_suspended(letter, substate)
        return replace(job, state=State.RUNNING, suspended=True, waiting_for=words)
    # R, and B for an array. A state that we do not know is not final either.
    return replace(job, state=State.RUNNING)


def awaited_jobs(facts: Attributes) -> list[str]:
    """The jobs for which this one is on hold. PBS takes each off the list as it is satisfied."""
    if facts.get("job_state") != "H":
        return []
    kinds = (each for each in facts.get("depend", "").split(",") if each.startswith("after"))
    return [id for each in kinds for id in re.findall(rf":({JOB_ID})@", each)]


def ending_in_log(log: str) -> str | None:
    """The limit for which the node ended the job. It says so in the job's own error output."""
    found = re.search(r"=>> PBS: job killed: (\w+) .*exceeded limit", log)
    return _LIMITS.get(found[1]) if found else None


def _other_wait(letter: str, substate: str, facts: Attributes) -> str | None:
    if letter == "W":
        return f"it may not start before {facts.get('Execution_Time', 'a set time')}"
    if letter == "T":
        return "it is on its way to another queue or server"
    if letter == "M" and substate == _LIVE_ELSEWHERE:
        return f"it has moved to {facts.get('queue', 'another server')}"
    if letter == "E" and substate in _BEING_PUT_BACK:
        return "it is being put back in the queue"
    return _ON_ITS_WAY.get(substate) if letter == "R" else None


def _held(job: Job, facts: Attributes) -> Job:
    comment, holds = facts.get("comment", ""), facts.get("Hold_Types", "")
    if re.search("too many failed attempts|provisioning failed", comment):
        words = f"PBS could not start it on a node, and has stopped trying ({comment})"
        if "d" in facts.get("Keep_Files", ""):
            words += ". The node may not see the folder for its output, which is in the site's "
            words += "state_dir unless a job script names another"
        return replace(job, waiting_for=words, can_never_start=True)
    if holds == "s" and (awaited := awaited_jobs(facts)):
        return replace(job, waiting_for=f"it is on hold for job {awaited[0]}, which it depends on")
    who = f"you run 'qrls {job.id}'" if holds == "u" else "an administrator releases it"
    # A hold leaves an earlier reason for waiting in place.
    said = "" if re.match("$|Not Running|Can Never Run", comment) else f" ({comment})"
    return replace(job, waiting_for=f"it is on hold until {who}{said}")


def _why_suspended(letter: str, substate: str) -> str:
    if letter == "U":
        return "someone is using the workstation on which it runs"
    if substate == _PREEMPTED:
        return "a job of higher priority has preempted it"
    return "an administrator has paused it"


def _ended(job: Job, facts: Attributes) -> Job:
    comment, text = facts.get("comment", ""), facts.get("Exit_status", "")
    status = int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else None
    if "terminated by Scheduler@" in comment:
        return replace(job, ending="preempted")
    if status in _ENDINGS:
        return replace(job, ending=_ENDINGS[status])
    if status is not None and status >= 0:
        # Above 256 is a signal. A script whose own child was killed has 128 and the signal.
        job = (
            replace(job, signal=status - 256) if status > 256 else replace(job, exit_status=status)
        )
    if facts.get("substate") == _DELETED or "and terminated" in comment:
        return replace(job, ending="cancelled")
    if status is None:
        was_waiting = job.node is None and "after" in facts.get("depend", "")
        return replace(job, ending="dependency" if was_waiting else None)
    if status < 0:
        return replace(job, ending="not-started")
    return replace(job, ending="error" if status else "completed")
