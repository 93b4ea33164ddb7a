"""%gpuinfo --why on AMD's GPUs. docs/amd.md lists the checks in their order.

The framework is tried in a child process, so that HIP does not start in the kernel.
"""

import os
import re
from typing import Iterator, List

from ...gpu import child
from ...gpu.amd.assignment import assign
from ...gpu.model import Problem
from ...gpu.report import Report
from ..background import log_error
from ..kernel import KernelGpus
from . import rocm_probe
from .trial import TIMEOUT_SECONDS, Trial

_REINSTALL = "pytorch.org has the command for each build. Restart the kernel afterwards."
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def explain(kernel: KernelGpus) -> str:
    problem = next(_causes_in_the_job(kernel.status()), None)
    try:
        # Only now is it safe to try the framework, which could land on someone else's card.
        trial = {} if problem else child.ask(rocm_probe.__name__, TIMEOUT_SECONDS, log_error)
    except child.NoAnswer as failure:
        return f"A trial of the framework failed: {failure}.\nFix: Try another node."
    problem = problem or next(_causes_in_the_framework(trial), None)
    if problem:
        return f"{problem.cause}\nFix: {problem.advice}"
    if not trial:
        return "Nothing is wrong with the job's AMD GPUs. Neither torch nor JAX is here to try."
    return (
        f"Nothing is wrong in a new process: {trial['framework']} {trial['version']} computes on "
        "the first AMD GPU.\nIf it fails in this kernel, restart the kernel: HIP never recovers "
        "from a failed start."
    )


def _causes_in_the_job(status: Report) -> Iterator[Problem]:
    """Yields problems with the node, the job's GPUs and the variables that choose them.

    Only the first is used, so each check may assume that those before it passed.
    """
    now = assign(os.environ)
    if now.problem and (now.hidden or not now.shown):
        yield now.problem
    yield from map(Problem.from_warning, status["warnings"])
    if any(gpu["lost"] and gpu["cuda_index"] is not None for gpu in status["gpus"]):
        yield Problem(status["problem"], status["advice"])
    override = os.environ.get(_OVERRIDE)
    if override is not None and not re.fullmatch(r"\d+\.\d+\.\d+", override):
        yield Problem(
            f'{_OVERRIDE} is "{override}", which stops ROCm from starting.',
            "Unset it, or give three numbers, as in 10.3.0.",
        )


def _causes_in_the_framework(trial: Trial) -> Iterator[Problem]:
    if not trial:
        return
    if "version" not in trial:
        cause = f"{trial['framework']} cannot be imported: {trial['error']}"
        yield Problem(cause, "Reinstall a ROCm build of it, and restart the kernel.")
    name = f"{trial['framework']} {trial['version']}"
    if trial.get("build", "ROCm") != "ROCm":
        yield Problem(
            f"{name} is a {trial['build']} build, and this node's GPUs are AMD's.",
            f"Install a ROCm build. {_REINSTALL}",
        )
    if trial.get("backend") == "cpu":
        yield _jax_is_on_the_cpu(name)
    for card, architecture in trial.get("cards", []):
        yield from _not_built_for(name, card, architecture, trial.get("architectures", []))
    if trial["error"] and trial.get("cards") == []:
        yield Problem(
            f"{name} sees no GPU, though the driver shows this job one.",
            "Its ROCm may be older than the card, or not fit the node's driver. Try the site's own "
            "module or container, or a newer build.",
        )
    if trial["error"]:
        advice = f"Try without {_OVERRIDE}." if _OVERRIDE in os.environ else "Mend what that names."
        if trial["error"] == rocm_probe.CRASHED and _OVERRIDE not in os.environ:
            advice = "Try the site's own module or container, or a build for another ROCm."
        yield Problem(f"{name} fails on the GPU: {trial['error']}", advice)


def _jax_is_on_the_cpu(name: str) -> Problem:
    if os.environ.get("JAX_PLATFORMS", "").startswith("cpu"):
        return Problem(f"JAX_PLATFORMS keeps {name} on the CPU.", "Unset it before importing JAX.")
    return Problem(
        f"{name} computes on the CPU: it has no ROCm plugin that starts.",
        "Install the plugin for the node's ROCm, as JAX's installation guide says.",
    )


def _not_built_for(name: str, card: str, architecture: str, built: List[str]) -> Iterator[Problem]:
    """Yields a problem if the build has no code for the card.

    Unlike CUDA's, AMD's machine code runs only on the very chip that it was built for.
    """
    chip = architecture.partition(":")[0]  # features follow, as in gfx90a:xnack-
    chips = sorted({each.partition(":")[0] for each in built})
    # A generic build covers a family of chips, so only the trial can tell.
    if not (chip and chips) or chip in chips or any("generic" in each for each in chips):
        return
    advice = f"Install a build that lists {chip}, or choose another GPU with %gpuselect."
    if _OVERRIDE in os.environ:
        advice = f"{_OVERRIDE} makes the card pass for that. Correct it, or unset it."
    yield Problem(
        f"{name} was not built for the {card} ({chip}). It has {', '.join(chips)}.", advice
    )
