"""A report on the job's GPUs: the GPU half of the status JSON, which docs/sidebar.md describes."""

from typing import Any, Dict, Optional

from .model import Problem

Report = Dict[str, Any]

_CONSTANT = ("cuda_index", "uuid", "name", "smi_index", "mig_profile", "shared", "lost")
_EMPTY: Report = {"gpus": [], "inferred": False, "driver": None, "cuda": None}


def report(problem: Optional[Problem], **facts: object) -> Report:
    cause, advice = problem or (None, None)
    return {**_EMPTY, **facts, "problem": cause, "advice": advice}


def without_readings(last: Optional[Report], problem: Problem) -> Report:
    """The GPUs that were last known. Their old readings would pass for new ones."""
    known = {key: (last or _EMPTY)[key] for key in _EMPTY}
    gpus = [{key: gpu[key] if key in _CONSTANT else None for key in gpu} for gpu in known["gpus"]]
    return report(problem, **dict(known, gpus=gpus))


def may_be_in_use(gpu: Dict[str, Any]) -> bool:
    """Whether we may be computing on it. What cannot be read counts as use."""
    holders, utilization = gpu["holders"], gpu["utilization"]
    if holders is not None and all(holder["kind"] == "others" for holder in holders):
        # Work with no process listed means that the list is incomplete, as in some containers.
        return not holders and bool(utilization)
    return bool(utilization != 0)
