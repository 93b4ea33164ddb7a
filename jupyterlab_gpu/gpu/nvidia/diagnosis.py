"""Explains to the user why the job has no NVIDIA GPU, or what is wrong with those it has."""

from typing import Mapping, Optional

from ...job import gpu_grant
from ..model import Problem
from . import libcuda
from .model import CudaView, Inventory

_ASK_FOR_A_GPU = "Start a session that asks for one, as in: gpunb connect SITE --gpus 1"
_TRY_ANOTHER_NODE = "Try another node, and tell its administrator."

NOT_REQUESTED = Problem("This job did not ask for a GPU.", _ASK_FOR_A_GPU)
VERSIONS_DIFFER = Problem(
    "The NVIDIA driver and its libraries are of different versions.",
    "Take any copy of libcuda or libnvidia-ml off LD_LIBRARY_PATH. If there is none, the driver "
    "was updated and the machine needs a restart.",
)
#: What schedulers and people set CUDA_VISIBLE_DEVICES to, to mean no GPU.
NO_GPU_VALUES = ("", "-1", "NoDevFiles")

# NVML's error codes.
_DRIVER_NOT_LOADED, _LIBRARY_NOT_FOUND, _VERSIONS_DIFFER = 9, 12, 18
_NVML_FAILURES = {
    _DRIVER_NOT_LOADED: Problem(
        "The NVIDIA driver is not loaded on this machine.",
        "If it has no GPU, connect to a GPU node. If it has one, tell its administrator.",
    ),
    _LIBRARY_NOT_FOUND: Problem(
        "This machine has no NVIDIA driver.",
        "Run Jupyter on a machine with an NVIDIA GPU: gpunb connect SITE",
    ),
    _VERSIONS_DIFFER: VERSIONS_DIFFER,
}


def has_unsliced_card(inventory: Inventory) -> bool:
    """Whether a card is in MIG mode with no slice that this job can reach."""
    sliced = {device.smi_index for device in inventory.devices if device.mig}
    return any(card.partitioned and card.smi_index not in sliced for card in inventory.devices)


def why_no_gpu(environ: Mapping[str, str], inventory: Inventory) -> Problem:
    """The likeliest cause, for a job in which no GPU was found."""
    value = environ.get("CUDA_VISIBLE_DEVICES")
    if value in NO_GPU_VALUES:
        return Problem(f'CUDA_VISIBLE_DEVICES is "{value}", which hides every GPU.', _ASK_FOR_A_GPU)
    in_container = "APPTAINER_CONTAINER" in environ or "SINGULARITY_CONTAINER" in environ
    if inventory.error == _LIBRARY_NOT_FOUND and in_container:
        return Problem(
            "This container cannot see the NVIDIA driver.", "Start it with --nv, on a GPU node."
        )
    if inventory.error is not None:
        return _nvml_failure(inventory.error)
    if not inventory.devices:
        return Problem("The NVIDIA driver shows this job no GPU.", _ASK_FOR_A_GPU)
    if has_unsliced_card(inventory):
        return Problem(
            "The GPU is in MIG mode, and this job has no slice of it.",
            "Ask for a slice by its profile, as in: gpunb connect SITE --gpus 1g.10gb",
        )
    return Problem(
        f'CUDA_VISIBLE_DEVICES is "{value}", which names no GPU here, or one twice.',
        "Leave it as the scheduler sets it, or give nvidia-smi's numbers, as in 0,1.",
    )


def warning_about_gpus(
    environ: Mapping[str, str], view: CudaView, inventory: Inventory, count: int
) -> Optional[Problem]:
    """What is wrong, if anything, for a job in which `count` GPUs were found."""
    if inventory.error is not None:
        return Problem(
            "CUDA works, but NVML does not, so there are no readings.",
            "Check that nvidia-smi runs here; it uses the same library.",
        )
    if view.error == libcuda.NO_DEVICE:
        return Problem("CUDA sees none of this job's GPUs.", _TRY_ANOTHER_NODE)
    if view.error:
        return Problem(
            f"CUDA could not be asked ({view.error}), so your code may not be able to use these.",
            "Their numbers are inferred from CUDA_VISIBLE_DEVICES.",
        )
    scheduler = gpu_grant(environ).unnamed_by
    if scheduler and "CUDA_VISIBLE_DEVICES" not in environ and count > 1:
        return Problem(
            f"{scheduler} did not say which GPUs are this job's, so all are shown.",
            "See the site's guide for how to choose among them.",
        )
    return None


def _nvml_failure(code: int) -> Problem:
    return _NVML_FAILURES.get(
        code, Problem(f"The NVIDIA driver failed (error {code}).", _TRY_ANOTHER_NODE)
    )
