"""The options of sbatch and srun that a session cannot honour."""

import re
from collections.abc import Sequence

from .. import options as common
from ..options import STRAY, Option, Rule, last_value
from .directives import NEXT_COMPONENT
from .gres import GPU_OPTIONS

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


def argument_rules(options: Sequence[Option], has_script: bool) -> list[Rule]:
    if has_script:
        return list(_ALWAYS)
    folder = Rule(("chdir",), "moves the job out of its session's folder", "Use --dir instead.")
    rules = [*_ALWAYS, folder, common.names_output("output", "error")]
    if not last_value(options, "job-name"):
        fault = "waits for jobs of the same name, but each session has a name of its own"
        advice = "Add --scheduler-arg=--job-name=NAME."
        rules.append(Rule(("dependency",), fault, advice, r"(?i).*\bsingleton\b.*"))
    return rules


def script_rules(options_ask_for_gpus: bool) -> list[Rule]:
    advice = "Move that to --scheduler-arg, as gpunb must know."
    rules = [*_ALWAYS, Rule(("clusters",), "names a cluster", advice)]
    if options_ask_for_gpus:
        fault, advice = "asks for GPUs, and so do your options", "Leave one of them out."
        rules += [Rule((name,), fault, advice, values) for name, values in GPU_OPTIONS.items()]
    return rules


def script_faults(script: str) -> list[str]:
    """Slurm knows only gpunb's job.sh, which is in the session's folder."""
    commands = re.sub(r"(?m)^\s*#.*", "", script)
    if re.search(
        r"scontrol\b.*\bjob\b(?s:.*)\bCommand\b|squeue\b.*(%\S{0,4}o\b|Command)", commands
    ):
        return [
            "asks Slurm for its own path, and will get that of gpunb's job script. Use "
            "$SLURM_SUBMIT_DIR, which is --dir or else the script's folder."
        ]
    if re.search(r"scontrol\s+requeue", commands):
        return ["requeues itself, but a session runs once. Submit it again instead."]
    return []
