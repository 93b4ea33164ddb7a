"""Reads the state of a Slurm job, and puts its reason for waiting into plain words."""

import re

from ..queue import Job, State

_QUEUED = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"}
_ENDINGS = {
    "COMPLETED": None,
    "FAILED": None,
    "CANCELLED": "cancelled",
    "TIMEOUT": "time-limit",
    "DEADLINE": "time-limit",
    "PREEMPTED": "preempted",
    "NODE_FAIL": "node-failure",
    "BOOT_FAIL": "node-failure",
    "OUT_OF_MEMORY": "out-of-memory",
}

_NEVER = {
    r"PartitionTimeLimit": "it asks for more time than the partition allows",
    r"PartitionNodeLimit": "it asks for more nodes than the partition allows",
    r"PartitionConfig": "it asks for more time or resources than the partition allows",
    r"Job's .*(can't|not permitted to) use this partition.*": "the partition is not open to it",
    r"BadConstraints": "no node meets its constraints",
    r"InvalidAccount|AccountNotAllowed": "its account is not valid there",
    r"InvalidQOS|QOSNotAllowed": "its QOS is not valid there",
    r"(QOS|Assoc)MaxWallDurationPerJob.*": "it asks for more time than your QOS or account allows",
    r"(QOS|Assoc)Max.*Per(Job|Node).*": "it asks for more than your QOS or account allows one job",
    r"QOSMin.*": "it asks for less than the QOS requires",
    r"DependencyNeverSatisfied": "a job that it depends on has failed",
}
_WAITS = {
    r"None": "waiting for the scheduler's next pass",
    r"Resources": "waiting for GPUs or cores to come free",
    r"Priority": "other jobs are ahead of it",
    r"BeginTime": "waiting for the start time that it asked for",
    r"Dependency": "waiting for another job",
    r"Prolog": "its node is being prepared",
    r"Reservation": "waiting for its reservation to begin",
    r"JobHeld.*": "it is on hold until someone runs 'scontrol release'",
    r"ReqNodeNotAvail.*|Nodes required.*": "the nodes that it needs are down or reserved",
    r"Partition(Down|Inactive)": "the partition is closed for now",
    r"(QOS|Assoc).*|Max.*": "you or your group are at a limit until another job ends",
}


def read_job(
    id: str, name: str, state: str, node: str, start: str, partition: str, why: str
) -> Job:
    if state in _QUEUED:
        never = _look_up(_NEVER, why)
        words = never or _look_up(_WAITS, why) or "Slurm is keeping it waiting"
        return Job(
            id,
            name,
            State.QUEUED,
            waiting_for=words if why == "None" else f"{words} ({why})",
            # With several partitions, the reason is that of only one.
            can_never_start=never is not None and "," not in partition,
            expected_start=float(start) if start.isdecimal() else None,
        )
    host = None if node in ("", "n/a") else node
    if state in _ENDINGS or state == "COMPLETING":
        leaving = state == "COMPLETING"
        return Job(id, name, State.ENDED, host, leaving=leaving, ending=_ENDINGS.get(state))
    return Job(id, name, State.RUNNING, host)  # a state that we do not know is not final


def _look_up(reasons: dict[str, str], reason: str) -> str | None:
    return next((words for key, words in reasons.items() if re.fullmatch(key, reason)), None)
