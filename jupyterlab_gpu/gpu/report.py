"""A report on the job's GPUs: the GPU half of the status JSON, which docs/sidebar.md describes."""

from typing import Any, Dict, Optional

from .model import Problem

Report = Dict[str, Any]
Gpu = Dict[str, Any]  # an entry in a report's `gpus`

_KEPT_WITHOUT_READINGS = (
    "cuda_index",
    "uuid",
    "name",
    "smi_index",
    "mig_profile",
    "shared",
    "lost",
    "fault",
)
_NEARLY_ALL = 0.75  # of a GPU's work: it and its processes are not sampled at the same moments
_EMPTY: Report = {"gpus": [], "vendor": None, "inferred": False, "driver": None, "cuda": None}


def make_report(problem: Optional[Problem], **facts: object) -> Report:
    cause, advice = problem or (None, None)
    return {**_EMPTY, **facts, "problem": cause, "advice": advice}


def without_readings(last: Optional[Report], problem: Problem) -> Report:
    """A report for when the sampler is not answering: the last known GPUs, and the problem.

    Their readings are set to None, because old ones would pass for new.
    """
    known = {key: (last or _EMPTY)[key] for key in _EMPTY}
    gpus = [
        {key: gpu[key] if key in _KEPT_WITHOUT_READINGS else None for key in gpu}
        for gpu in known["gpus"]
    ]
    return make_report(problem, **dict(known, gpus=gpus))


def has_failed(gpu: Gpu) -> bool:
    """Whether a fault keeps the GPU from being read."""
    return bool(gpu["fault"]) and gpu["memory_used"] is None and gpu["system_memory"] is None


def may_be_in_use(gpu: Gpu) -> bool:
    """Whether this user may be computing on the GPU. What cannot be read counts as use."""
    holders, utilization = gpu["holders"], gpu["utilization"]
    if gpu["lost"] or utilization == 0:
        return False
    if holders is None or any(holder["kind"] != "others" for holder in holders):
        return True
    # None of the listed processes is ours, but work or memory may show that some are not listed.
    if not holders:
        return bool(utilization or gpu["memory_unattributed"])
    theirs = holders[0]["utilization"] or 0
    explained = utilization is not None and theirs >= utilization * _NEARLY_ALL
    return bool(gpu["memory_unattributed"]) and not explained
