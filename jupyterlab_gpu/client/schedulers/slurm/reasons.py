"""Puts Slurm's reason for keeping a job waiting into plain words.

It covers the reasons of versions 16.05 to 26.05, and the sentences that Slurm gives in their place.
"""

import re

from ..queue import WaitReason

_FINAL = {
    "PartitionTimeLimit": "it asks for more time than the partition allows",
    "MaxMemPerLimit": "it asks for more memory for each core or node than the partition allows",
    "AccountNotAllowed": "the partition is not open to its account",
    "QOSNotAllowed": "the partition is not open to its QOS",
    r"Job's .*(can't|not permitted to) use this partition.*": "the partition is not open to it",
    "DependencyNeverSatisfied": "a job that it depends on did not end in the way that it needs",
}

_HELD = "until someone runs 'scontrol release'"
_PASSING = {
    # Its turn has not come.
    "None": "waiting for the scheduler's next pass",
    "SchedDefer": "this site starts jobs only at the scheduler's next pass",
    "Resources": "waiting for GPUs or cores to come free",
    "Priority": "other jobs are ahead of it",
    "BeginTime": "waiting for its start time",
    "Dependency": "waiting for another job",
    "Reservation": "waiting for its reservation to begin, or to have room",
    "Licenses": "waiting for a software license to come free",
    "MpiPortsBusy": "waiting for ports for MPI to come free",
    "NvidiaImexChannels": "waiting for an NVIDIA IMEX channel to come free",
    "JobArrayTaskLimit": "its array is running as many tasks as it may",
    "FedJobLock": "the federation's clusters are settling which will run it",
    "BurstBufferResources": "waiting for room in the burst buffer",
    "BurstBufferStageIn": "its files are being copied to the burst buffer",
    "Prolog": "its node is being prepared",
    "Cleaning": "its last run is being cleared away",
    # The cluster is not at its best.
    "ReqNodeNotAvail, Reserved for maintenance": (
        "it would run into a maintenance window; a shorter --time may start before that"
    ),
    "ReqNodeNotAvail.*|Nodes required.*": "the nodes that it needs are down or reserved",
    "NodeDown": "a node that it needs is down",
    "FrontEndDown": "the node that would launch it is down",
    "PartitionDown": "the partition is closed for now",
    "PartitionInactive": "the partition is out of service for now",
    "MaxPoweredUpNodes": "the site has as many nodes switched on as it allows",
    "PowerNotAvail": "the site is at its cap on electric power",
    "PowerReserved": "the electric power that it needs is reserved",
    "BlockFreeAction": "its block of nodes is being freed",
    "BlockMaxError": "too many nodes of its block have failed",
    # These sound final, and each also has a cause that passes.
    "InvalidAccount": "its account has yet to be checked, or is no longer valid",
    "InvalidQOS": "its QOS has yet to be checked, or is no longer valid",
    "PartitionNodeLimit": (
        "the nodes that it needs are down, or the partition does not allow that number of nodes"
    ),
    "PartitionConfig": (
        "the partition seems closed to its account or QOS, or it asks for more time or resources "
        "than the partition allows"
    ),
    "BadConstraints": "no node meets its constraints, unless the nodes' features change",
    "Constraints": "no node meets its constraints just now",
    r"uid \d+ not in group permitted.*": "the partition does not admit your groups just now",
    # Limits that are not of the families below.
    "QOSUsageThreshold": "its QOS waits for your recent heavy use to fade",
    "QOSJobLimit": "its QOS is at a limit on jobs",
    "QOSResourceLimit": "its QOS is at a limit on some resource",
    "QOSTimeLimit": "its QOS is at a limit on time",
    "AssociationJobLimit": "your account is at a limit on jobs",
    "AssociationResourceLimit": "your account is at a limit on some resource",
    "AssociationTimeLimit": "your account is at a limit on time",
    "AccountingPolicy": "some limit of your account or QOS holds it back",
    # Holds.
    "JobHeldUser": f"it is on hold {_HELD}",
    "JobHeldAdmin": "it is on hold until an administrator runs 'scontrol release'",
    "JobHoldMaxRequeue|launch failure limit exceeded requeued held": (
        f"it failed to start too often, and is on hold {_HELD}"
    ),
    "JobLaunchFailure|launch failed requeued held": (
        f"its node could not start it, and it is on hold {_HELD}"
    ),
    "user env retrieval failed requeued held": (
        f"your login profile failed or hung on its node; it waits {_HELD}"
    ),
    "job requeued in .* state": f"it was put back in the queue, on hold {_HELD}",
    "BurstBufferOperation": f"its burst buffer failed; it waits {_HELD}",
    "ReservationDeleted|Reservation .* was deleted": "it is on hold, as its reservation has gone",
    "ReservationInvalid|Reservation .* is invalid": "it is on hold, as its reservation is invalid",
    # Why a job ended, which one that is back in the queue can still show.
    "NonZeroExitCode": "its last run failed",
    "RaisedSignal.*": "its last run was killed by a signal",
    "OutOfMemory": "its last run ran out of memory",
    "TimeLimit": "its last run reached the time limit",
    "InactiveLimit": "its last run lost touch with srun",
    "SystemFailure": "its last run met a failure of the cluster",
    "DeadLine": "it cannot end before its deadline",
}

# The other reasons name a limit of a QOS or an account: whose, on what, and over what.
_LIMIT = re.compile(
    r"(?P<owner>QOS|Assoc|)(?P<kind>Grp|Max|Min)(?P<what>[A-Za-z]+?)"
    r"(?P<span>RunMinutes|RunMins|Minutes|)(?:Per(?P<per>Job|Node|User|Account))?"
    r"(?:Limit|NotSatisfied)?"
)
_RESOURCES = {
    "cpu": "cores",
    "mem": "memory",
    "memory": "memory",
    "node": "nodes",
    "gres": "GPUs",  # or another generic resource, which the reason does not tell apart
    "billing": "billing units",
    "energy": "energy",
    "license": "licenses",
    "bb": "burst buffer",
    "unknown": "a resource of this site's",
    "jobs": "running jobs",
    "submitjob": "submitted jobs",
    "submitjobs": "submitted jobs",
    "wall": "running jobs",
    "wallduration": "time",
}


def explain(reason: str) -> WaitReason | None:
    """None for a reason that is not known, such as a plugin's."""
    reason = reason.replace("_", " ")  # as scontrol prints a sentence
    for table in (_FINAL, _PASSING):
        for pattern, words in table.items():
            if re.fullmatch(pattern, reason):
                return WaitReason(words, table is _FINAL)
    limit = _LIMIT.fullmatch(reason)
    return _explain_limit(**limit.groupdict()) if limit else None


def _explain_limit(
    owner: str, kind: str, what: str, span: str, per: str | None
) -> WaitReason | None:
    resource = _RESOURCES.get(what.lower())
    if resource is None:
        return None
    whose = "your account" if owner == "Assoc" else "its QOS"
    amount = f"time on {resource}" if span else resource
    if kind == "Min":
        return WaitReason(f"it is below the least that {whose} takes of {resource}", is_final=True)
    if per in ("Job", "Node"):
        where = "for one job" if per == "Job" else "on one node"
        return WaitReason(f"it is over {whose}'s limit on {amount} {where}", is_final=True)
    if span == "Minutes" or what == "Wall":  # a budget, which the site may renew or let recover
        return WaitReason(
            f"{whose}'s allocation of time on {resource} is used up, or too low for this job; "
            "ask for less --time or use another account, or wait for it to be renewed"
        )
    scope = f" for each {per.lower()}" if per else " for each user" if kind == "Max" else ""
    words = f"{whose}'s limit on {amount}{scope} is reached until another job ends"
    return WaitReason(
        words if resource.endswith("jobs") else f"{words}, or is too low for this job"
    )
