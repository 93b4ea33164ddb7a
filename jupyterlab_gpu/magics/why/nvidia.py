"""%gpuinfo --why: finds the first reason why the GPU cannot be used, and its fix.

The driver and torch are tried in child processes, so that CUDA does not start in the kernel.
docs/magics.md lists the checks in their order.
"""

import glob
import os
import re
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional

from ... import proc
from ...gpu import child
from ...gpu.model import Problem
from ...gpu.nvidia import cuda_probe, diagnosis, libcuda, nvml_probe, visibility
from ...gpu.nvidia.model import CudaView, Inventory
from ...job import gpu_grant
from ..background import log_error
from ..kernel import CHANGED_TOO_LATE, KernelGpus

_TORCH_PROBE = f"{__package__}.torch_probe"
_TORCH_SECONDS = 180  # importing it from a busy file server
_DRIVER_FOR_CUDA = {11: 450, 12: 525, 13: 580}
_REINSTALL = "pytorch.org has the command for each build. Restart the kernel afterwards."


class Facts(NamedTuple):
    """What the checks look at, apart from torch."""

    environ: Mapping[str, str]
    inventory: Inventory
    view: CudaView
    warnings: List[str]


def explain(kernel: KernelGpus) -> str:
    try:
        inventory, view = nvml_probe.ask(log_error), cuda_probe.ask(log_error)
        facts = Facts(os.environ, inventory, view, kernel.status()["warnings"])
        problem = next(_causes_in_the_job(facts), None)
        # Only now is it safe to try torch, which could otherwise land on someone else's card.
        torch = {} if problem else child.ask(_TORCH_PROBE, _TORCH_SECONDS, log_error)
    except child.NoAnswer as failure:
        return f"A trial of the driver and torch failed: {failure}.\nFix: Try another node."
    problem = problem or next(_causes_in_the_software(facts, torch), None)
    if problem:
        return f"{problem.cause}\nFix: {problem.advice}"
    works = (
        f"torch {torch['version']} computes on cuda:0" if torch else "CUDA sees a GPU (no torch)"
    )
    return (
        f"Nothing is wrong in a new process: {works}.\n"
        "If it fails in this kernel, restart the kernel: CUDA never recovers from a failed start "
        "or a device-side error."
    )


def _causes_in_the_job(facts: Facts) -> Iterator[Problem]:
    """Yields problems with the node, the job's request and CUDA_VISIBLE_DEVICES.

    Only the first is used, so each check may assume that those before it passed.
    """
    environ, inventory, view, warnings = facts
    if not _has_gpu(facts):
        yield Problem(
            "This is not a GPU node: it has no NVIDIA GPU that this job can see.",
            "Get one with: gpunb connect SITE --gpus 1",
        )
    if gpu_grant(environ).none:
        yield diagnosis.NOT_REQUESTED
    value = environ.get("CUDA_VISIBLE_DEVICES")
    named = visibility.named_devices(value, inventory.devices)
    unsliced = diagnosis.has_unsliced_card(inventory)
    if value in diagnosis.NO_GPU_VALUES or (
        inventory.devices and not (named or view.devices or unsliced)
    ):
        yield diagnosis.why_no_gpu(environ, inventory)
    yield from (_as_problem(warning) for warning in warnings if warning != CHANGED_TOO_LATE)


def _causes_in_the_software(facts: Facts, torch: Dict[str, Any]) -> Iterator[Problem]:
    """Yields problems with the driver and torch. Again, only the first is used."""
    environ, inventory, view, warnings = facts
    yield from _wrong_build(torch)
    if view.error and libcuda.NAME in view.error:
        yield Problem(
            f"The NVIDIA driver's {libcuda.NAME} cannot be found.",
            "In a container, add --nv (Apptainer) or --gpus all (Docker). Elsewhere, see that "
            "nvidia-smi works on this node.",
        )
    if not view.devices and inventory.error is not None:
        yield diagnosis.why_no_gpu(environ, inventory)
    if view.error == "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH":
        yield diagnosis.VERSIONS_DIFFER
    yield from _too_new_for_the_driver(torch, inventory)
    if not view.devices and diagnosis.has_unsliced_card(inventory):
        yield diagnosis.why_no_gpu(environ, inventory)
    if CHANGED_TOO_LATE in warnings:
        yield _as_problem(CHANGED_TOO_LATE)
    if view.error:
        yield Problem(f"CUDA does not start: {view.error}.", "Try another node, and tell the site.")
    yield from _not_built_for_the_card(torch)
    if torch.get("error"):
        yield Problem(f"torch fails on the GPU: {torch['error']}", "Mend what that names.")


def _as_problem(warning: str) -> Problem:
    """Splits a warning into its cause and its last sentence, which is the advice."""
    cause, _, advice = warning.rpartition(". ")
    return Problem(f"{cause}.", advice)


def _has_gpu(facts: Facts) -> bool:
    """Whether the node has an NVIDIA GPU, even with no driver libraries, as in a container."""
    if facts.inventory.devices or facts.view.devices or glob.glob("/dev/nvidia[0-9]*"):
        return True
    given = gpu_grant(facts.environ).some
    mismatch = diagnosis.why_no_gpu({}, facts.inventory) == diagnosis.VERSIONS_DIFFER
    cards = (
        proc.read(f"{d}/vendor") + proc.read(f"{d}/class")
        for d in glob.glob("/sys/bus/pci/devices/*")
    )
    return given or mismatch or any(card.startswith("0x10de\n0x03") for card in cards)


def _wrong_build(torch: Dict[str, Any]) -> Iterator[Problem]:
    if torch and "version" not in torch:
        yield Problem(f"torch cannot be imported: {torch['error']}", f"Reinstall it. {_REINSTALL}")
    if torch and not torch["cuda"]:
        kind = "a ROCm build, for AMD's GPUs" if torch["hip"] else "a CPU build"
        yield Problem(f"torch {torch['version']} is {kind}.", f"Install a CUDA build. {_REINSTALL}")


def _too_new_for_the_driver(torch: Dict[str, Any], inventory: Inventory) -> Iterator[Problem]:
    major, driver = _major(torch.get("cuda")), _major(inventory.driver)
    supported = _major(inventory.cuda)
    # Where a compatibility package makes it work all the same, the trial has succeeded.
    if major and supported and major > supported and torch["error"]:
        needed = _DRIVER_FOR_CUDA.get(major)
        yield Problem(
            f"torch {torch['version']} is built for CUDA {major}, which needs "
            f"{f'driver {needed}' if needed else 'a newer driver'}. This node has {driver}.",
            f"Install a build for CUDA {supported}. {_REINSTALL}",
        )


def _not_built_for_the_card(torch: Dict[str, Any]) -> Iterator[Problem]:
    """Yields a problem for each card that this torch has no code for.

    torch calls such a card available, and fails at its first CUDA kernel.
    """
    builds = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.get("architectures", [])))
    for name, capability in torch.get("cards", []) if builds else []:
        older = [(kind, int(number)) for kind, number in builds if int(number) <= capability]
        # Machine code runs within its major version, and PTX on anything newer.
        if not any(kind == "compute" or number // 10 == capability // 10 for kind, number in older):
            yield Problem(
                f"torch {torch['version']} was not built for the {name} (sm_{capability}). "
                f"It has {', '.join(torch['architectures'])}.",
                f"{_advice_on_build(capability, bool(older))} {_REINSTALL}",
            )


def _advice_on_build(capability: int, card_is_newer: bool) -> str:
    if card_is_newer:
        return "Install a newer torch, built for a newer CUDA."
    if capability < 50:
        return (
            "PyTorch's wheels dropped this card around 1.3: use the site's module, or another GPU."
        )
    return "Install a build for CUDA 12.6 or older, such as cu126."


def _major(version: Optional[str]) -> Optional[int]:
    major = (version or "").partition(".")[0]
    return int(major) if major.isdecimal() else None
