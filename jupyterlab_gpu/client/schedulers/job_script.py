"""A user's own job script: its directives, and what is to run it."""

import re
import shlex

from ..errors import bad_input
from ..sites.request import JobScript, Resources

_MARKS = {"slurm": "#SBATCH", "gridengine": "#$"}
_ARRAY = {"slurm": r"(\s|^#SBATCH)(-a|--array)", "gridengine": r"[\s$]-t\s"}
_BY_HAND = "Submit it on the cluster with sbatch or qsub."
_GPUS = r"(\s|^#SBATCH)(-G|--gpus|--gres[=\s]\S*gpu)"
_CLUSTER = r"(\s|^#SBATCH)(-M|--clusters?[=\s])"


def directives(text: str, scheduler: str, name: str) -> list[str]:
    """Those that the scheduler would read. Those that it would all ignore are an error."""
    found = {each: _directives_for(text, each) for each in _MARKS}
    own = found.pop(scheduler, [])
    if not own and (others := [line for lines in found.values() for line in lines]):
        raise bad_input(
            f"{name} has directives for a scheduler that this site does not use.",
            evidence=others[0],
            advice="Remove them, and give the request as options.",
        )
    return own


def check(script: JobScript, scheduler: str, resources: Resources) -> None:
    """Refuse a directive that gpunb would lose the job by, or that an option would add to."""
    refused = {_ARRAY.get(scheduler): ("is a job array, and a session is one job", _BY_HAND)}
    if scheduler == "slurm":
        refused[_CLUSTER] = ("names a cluster", "Move that to --scheduler-arg, as gpunb must know.")
        if resources.names_gpu:
            refused[_GPUS] = ("asks for GPUs, and so do your options", "Leave one of them out.")
    for line in directives(script.text, scheduler, script.origin):
        for pattern, (fault, advice) in refused.items():
            if pattern and re.search(pattern, line.partition(" #")[0]):
                raise bad_input(f"{script.origin} {fault}.", evidence=line, advice=advice)


def interpreter(text: str, scheduler: str) -> list[str]:
    """Grid Engine's -S beats the first line."""
    shells = (
        re.findall(r"^#\$(?:.*?\s)?-S\s+(\S+)", text, re.M) if scheduler == "gridengine" else []
    )
    first = re.match(r"#! *(\S+)[ \t]*(.*)", text)
    if shells:
        return shlex.split(shells[-1])
    return list(filter(None, map(str.strip, first.groups()))) if first else ["bash"]


def _directives_for(text: str, scheduler: str) -> list[str]:
    lines = text.split("\n")
    if scheduler == "slurm":  # it reads no further than the first command
        commands = (n for n, line in enumerate(lines) if line.strip()[:1] not in ("", "#"))
        lines = lines[: next(commands, None)]
    return [line for line in lines if re.match(rf"{re.escape(_MARKS[scheduler])}\s*-", line)]
