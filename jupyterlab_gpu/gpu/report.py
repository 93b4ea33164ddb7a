"""A report on the job's GPUs: the GPU half of the status JSON, which docs/sidebar.md describes."""

from typing import Any, Dict, List, Optional

from .model import Problem

Report = Dict[str, Any]

_CONSTANT = ("cuda_index", "uuid", "name", "smi_index", "mig_profile", "shared", "lost")


def report(gpus: List[Dict[str, Any]], problem: Optional[Problem], inferred: bool) -> Report:
    cause, advice = problem or (None, None)
    return {"gpus": gpus, "problem": cause, "advice": advice, "inferred": inferred}


def without_readings(last: Optional[Report], problem: Problem) -> Report:
    """The GPUs that were last known. Their old readings would pass for new ones."""
    known = last["gpus"] if last else []
    gpus = [{key: gpu[key] if key in _CONSTANT else None for key in gpu} for gpu in known]
    return report(gpus, problem, bool(last and last["inferred"]))


def may_be_in_use(gpu: Dict[str, Any]) -> bool:
    """Whether we may be computing on it. What cannot be read counts as use."""
    holders, utilization = gpu["holders"], gpu["utilization"]
    if holders is not None and all(holder["kind"] == "others" for holder in holders):
        # Work with no process listed means that the list is incomplete, as in some containers.
        return not holders and bool(utilization)
    return bool(utilization != 0)
