"""Decides which cards are the job's, and how much of a card's load is."""

from typing import Callable, Mapping, NamedTuple, Optional, Sequence

from ...gpu.holders import Holder, total, total_utilization
from ...gpu.report import Gpu
from ...job import gpu_grant
from ...job.current import DEVICE_VARIABLES
from ...record.contents import Description

#: Says from a process's pid and its ancestors' whether it is the job's.
IsTheJobs = Callable[[Sequence[int]], bool]


class Ownership(NamedTuple):
    """How far the cards that the job sees are its own."""

    given: bool  # they were chosen for it. If not, a card counts once the job has used it
    alone: bool  # and a scheduler keeps them for it, so load that no process explains is its own


class Load(NamedTuple):
    """The job's part of one reading. None is what cannot be read, or told from others' part."""

    utilization: Optional[int]
    memory: Optional[int]
    is_there: bool  # one of its processes is on the card
    has_others: bool


def ownership_of(
    description: Description, jobs: Mapping[str, str], works: Mapping[str, str]
) -> Ownership:
    """Decides it from the job's own variables, and those by which the work sees the cards."""
    if any(jobs.get(name) != works.get(name) for name in DEVICE_VARIABLES):
        return Ownership(given=False, alone=False)  # the user's own set-up chose, perhaps wrongly
    if not description.has_scheduler:
        return Ownership(given=bool(description.devices), alone=False)
    grant = gpu_grant(jobs)
    given = not grant.unnamed_by or any(name in jobs for name in DEVICE_VARIABLES)
    return Ownership(given, alone=given and not grant.shared)


def own_load(gpu: Gpu, ownership: Ownership, is_the_jobs: IsTheJobs) -> Load:
    alone = ownership.alone and not gpu["shared"]
    if gpu["holders"] is None:
        utilization, memory = (gpu["utilization"], gpu["memory_used"]) if alone else (None, None)
        return Load(utilization, memory, is_there=False, has_others=False)
    ours = [each for each in gpu["holders"] if _is_ours(each, is_the_jobs, alone)]
    has_others = len(ours) < len(gpu["holders"])
    has_unlisted = bool(gpu["memory_unattributed"]) or bool(
        gpu["utilization"] and not gpu["holders"]
    )
    if not has_others and (alone or not has_unlisted):
        memory = gpu["memory_used"] if ours or alone else 0
        return Load(gpu["utilization"], memory, bool(ours), has_others=False)
    if ours:
        busy = total_utilization(each["utilization"] for each in ours)
        is_idle = gpu["utilization"] == 0
        return Load(0 if is_idle else busy, total(each["memory"] for each in ours), True, True)
    if has_unlisted or any(each["kind"] == "unknown" for each in gpu["holders"]):
        idle = 0 if gpu["utilization"] == 0 else None
        return Load(idle, None, False, has_others or bool(gpu["memory_unattributed"]))
    return Load(None if gpu["utilization"] is None else 0, 0, is_there=False, has_others=True)


def _is_ours(holder: Holder, is_the_jobs: IsTheJobs, alone: bool) -> bool:
    """Whether it is the job's. On a card of the job's alone, so is one that has just ended."""
    if holder["kind"] == "process":
        return is_the_jobs(holder["lineage"])
    return alone and holder["kind"] == "unknown"
