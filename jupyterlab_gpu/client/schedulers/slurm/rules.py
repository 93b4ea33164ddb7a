"""The options of sbatch and srun that a session cannot honour."""

import re

from .. import options as common
from ..options import STRAY, Rule, Rules
from ..script_faults import REQUEUES_ITSELF, asks_for_own_path, late_directives, without_comments
from .directives import NEXT_COMPONENT, own_lines
from .gres import GPU_OPTIONS

_ASKS_FOR_PATH = r"scontrol\b.*\bjob\b(?s:.*)\bCommand\b|squeue\b.*(%\S{0,4}o\b|Command)"
_SEVERAL_JOBS = "is a heterogeneous job, and a session is one job"
_BY_HAND = "Submit it on the cluster with sbatch."
_ALWAYS = (
    common.is_an_array("array", "sbatch"),
    Rule((NEXT_COMPONENT,), _SEVERAL_JOBS, _BY_HAND),
    Rule((STRAY,), _SEVERAL_JOBS, _BY_HAND, ":"),
    common.has_a_stray_word(),
    common.submits_nothing("wrap", "test-only", "help", "usage", "version", "external"),
    common.submits_nothing("jobid", "multi-prog", "async"),
    common.asks_to_run_again("requeue"),
    common.names_input("input"),
)
RULES = Rules(
    _ALWAYS, without_script=(common.moves_the_job("chdir"), common.names_output("output", "error"))
)
#: For a job that has gpunb's name for it.
SINGLETON = Rule(
    ("dependency",),
    "waits for jobs of the same name, but each session has a name of its own",
    "Add --scheduler-arg=--job-name=NAME.",
    r"(?i).*\bsingleton\b.*",
)
CLUSTER_IN_SCRIPT = Rule(
    ("clusters",), "names a cluster", "Move that to --scheduler-arg, as gpunb must know."
)
#: For a script, if the options already ask for GPUs.
GPUS_IN_SCRIPT = tuple(
    Rule((name,), "asks for GPUs, and so do your options", "Leave one of them out.", values)
    for name, values in GPU_OPTIONS.items()
)


def script_faults(script: str) -> list[str]:
    commands, faults = without_comments(script), late_directives(script, "#SBATCH", own_lines)
    if re.search(_ASKS_FOR_PATH, commands):
        faults.append(asks_for_own_path("Slurm", "SLURM_SUBMIT_DIR"))
    if re.search(r"scontrol\s+requeue", commands):
        faults.append(REQUEUES_ITSELF)
    return faults
