"""Explains to the user why the job has no NVIDIA GPU, or what is wrong with those it has.

The sidebar and %gpuinfo --why both take their words from here.
"""

import os
from typing import Mapping, NamedTuple, Optional, Tuple

from ...job import gpu_grant
from .. import problems
from ..model import Problem
from ..report import Gpu
from . import codes, libcuda
from .model import CudaView, Device, Inventory

_TRY_ANOTHER_NODE = "Try another node, and tell its administrator."

VERSIONS_DIFFER = Problem(
    "The NVIDIA driver and its libraries are of different versions.",
    "Take any copy of libcuda or libnvidia-ml off LD_LIBRARY_PATH. If there is none, the driver "
    "was updated and the machine needs a restart.",
)
LIBCUDA_MISSING = Problem(
    f"The NVIDIA driver's {libcuda.NAME} cannot be found.",
    "In a container, add --nv (Apptainer) or --gpus all (Docker). Elsewhere, see that "
    "nvidia-smi works on this node.",
)
#: The share of a GPU's memory from which it counts as full. The driver's reserve takes up to 3%.
FULL_SHARE = 0.9

_WAIT = "gpunb keeps trying. If this lasts, try another node, and tell its administrator."
_RESET = "Only an administrator can reset it: tell them, and start a session on another node."
_CHECK_NVIDIA_SMI = (
    "See whether nvidia-smi works here. If it does, report this as a fault in gpunb; if not, tell "
    "the node's administrator."
)
_CHECK_MPS = (
    "See control.log in CUDA_MPS_LOG_DIRECTORY. To do without MPS, unset CUDA_MPS_PIPE_DIRECTORY "
    "and restart the kernel."
)
_UPDATE_DRIVER = "Ask the administrator for a newer driver."

# Every error in nvml.h: what it means, to follow a colon, and what to do.
_NVML_ERRORS = {
    1: ("its library is no longer started", _WAIT),
    2: ("it rejected a request as invalid", _CHECK_NVIDIA_SMI),
    3: ("it does not support being monitored", _CHECK_NVIDIA_SMI),
    4: (
        "you may not open its device files",
        "Ask the administrator for access to /dev/nvidia*, which may take the group video.",
    ),
    5: ("its library was started twice", _CHECK_NVIDIA_SMI),
    6: ("it could not find what was asked for", _CHECK_NVIDIA_SMI),
    7: ("its answer was too large", _CHECK_NVIDIA_SMI),
    8: ("a card's power cables are not properly attached", _TRY_ANOTHER_NODE),
    9: ("it is no longer loaded", _WAIT),
    10: ("it timed out", _WAIT),
    11: ("a card's interrupts are not working", _TRY_ANOTHER_NODE),
    12: ("its library cannot be found", _CHECK_NVIDIA_SMI),
    13: ("it is too old to have a function that gpunb needs", _UPDATE_DRIVER),
    14: ("a card's infoROM is corrupted", _TRY_ANOTHER_NODE),
    15: ("a card has fallen off the bus", _RESET),
    16: ("a card needs a reset", _RESET),
    17: (
        "the operating system or a cgroup blocks access to it",
        "Start a session that asks for a GPU. In a container, add --nv or --gpus all.",
    ),
    18: ("it and its libraries are of different versions", VERSIONS_DIFFER.advice),
    19: ("a card is busy with another operation", _WAIT),
    20: ("it ran out of memory", "Free some RAM, or start a session with more --mem."),
    21: ("it has no data", _WAIT),
    22: ("this virtual GPU does not work with ECC on", _TRY_ANOTHER_NODE),
    23: ("it ran out of a resource other than memory", _WAIT),
    24: ("a card does not support its clock setting", _TRY_ANOTHER_NODE),
    25: ("it does not know this version of a request", _UPDATE_DRIVER),
    26: ("it has dropped a function that gpunb uses", "Upgrade gpunb."),
    27: ("it is not ready yet", _WAIT),
    28: ("it found no GPU", _TRY_ANOTHER_NODE),
    29: ("a card is in the wrong state to answer", _WAIT),
    30: ("a card cannot be reset in the way that was asked", _RESET),
    999: (
        "it had an internal error",
        f"{_WAIT} A container that has lost its GPUs must be restarted.",
    ),
}
# The errors that have plainer words when NVML gives them as it starts.
_NVML_START_FAILURES: Mapping[int, Problem] = {
    codes.Nvml.DRIVER_NOT_LOADED: Problem(
        "The NVIDIA driver is not loaded on this machine.",
        "If it has no GPU, connect to a GPU node. If it has one, tell its administrator.",
    ),
    codes.Nvml.LIBRARY_NOT_FOUND: Problem(
        "This machine has no NVIDIA driver.",
        "Run Jupyter on a machine with an NVIDIA GPU: gpunb connect SITE",
    ),
    codes.Nvml.VERSIONS_DIFFER: VERSIONS_DIFFER,
}
# The errors in cuda.h that starting CUDA or making a context can give.
_CUDA_ERRORS = {
    2: (
        "it ran out of memory or address space",
        "Lift any limit on virtual memory (ulimit -v), or start a session with more --mem.",
    ),
    3: ("the driver could not be initialised", _WAIT),
    46: ("the GPU is busy or unavailable", _WAIT),
    101: ("the driver cannot use one of the GPUs", _TRY_ANOTHER_NODE),
    102: ("this virtual GPU has no licence", "Tell the machine's administrator."),
    214: ("the GPU has had an uncorrectable memory (ECC) error", _RESET),
    304: (
        "the operating system refused a call",
        "In a container or sandbox, allow it /dev/nvidia* and /proc. Elsewhere, try another node.",
    ),
    802: (
        "the node is not ready, as when its nvidia-fabricmanager service is not running",
        _WAIT,
    ),
    805: ("it cannot reach the MPS daemon", _CHECK_MPS),
    806: ("a call to the MPS server failed", _CHECK_MPS),
    807: ("the MPS server is not ready", _CHECK_MPS),
    808: ("the MPS server has all the clients that it can take", "Shut down other notebooks."),
    809: ("the MPS server has no connections left", "Shut down other notebooks."),
    999: (
        "the driver had an internal error, as it does when the module nvidia_uvm is missing or "
        "the machine has been suspended",
        "Have an administrator reload nvidia_uvm or restart the machine, or try another node.",
    ),
}


class Occupant(NamedTuple):
    """Who keeps a GPU from being used, as the subject of a sentence, and what to do about them."""

    who: str
    advice: str


SOMEONE_ELSE = Occupant(
    "someone else's process",
    "Choose another GPU with %gpuselect, or wait. If a scheduler gave you this one, tell the site.",
)


def has_unsliced_card(inventory: Inventory) -> bool:
    """Whether a card is in MIG mode with no slice that this job can reach."""
    sliced = {device.smi_index for device in inventory.devices if device.mig}
    return any(card.partitioned and card.smi_index not in sliced for card in inventory.devices)


def why_no_gpu(environ: Mapping[str, str], inventory: Inventory) -> Problem:
    """The likeliest cause, for a job in which no GPU was found."""
    value = environ.get("CUDA_VISIBLE_DEVICES")
    if value in problems.NO_GPU_VALUES:
        return problems.all_hidden("CUDA_VISIBLE_DEVICES", value)
    in_container = "APPTAINER_CONTAINER" in environ or "SINGULARITY_CONTAINER" in environ
    if inventory.error == codes.Nvml.LIBRARY_NOT_FOUND and in_container:
        return Problem(
            "This container cannot see the NVIDIA driver.", "Start it with --nv, on a GPU node."
        )
    if inventory.error is not None:
        return _nvml_failure(inventory.error, inventory.library)
    if not inventory.devices:
        return Problem("The NVIDIA driver shows this job no GPU.", problems.ASK_FOR_A_GPU)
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
    if view.error:
        return cuda_failure(view)
    if inventory.error is not None:
        cause = "CUDA works, but NVML does not, so there are no readings."
        absent = (codes.Nvml.DRIVER_NOT_LOADED, codes.Nvml.LIBRARY_NOT_FOUND)
        if inventory.error in absent and not _is_stub(inventory.library):
            return Problem(cause, "Check that nvidia-smi runs here; it uses the same library.")
        failure = _nvml_failure(inventory.error, inventory.library)
        return Problem(f"{cause} {failure.cause}", failure.advice)
    grant = gpu_grant(environ)
    may_be_anothers = count > 1 or grant.perhaps_none
    if grant.unnamed_by and "CUDA_VISIBLE_DEVICES" not in environ and may_be_anothers:
        return problems.unnamed_by(grant.unnamed_by)
    return None


def wrong_libcuda(view: CudaView) -> Optional[Problem]:
    """The problem, if CUDA failed because its library is missing or is not the driver's own."""
    if view.error == libcuda.NOT_FOUND:
        return LIBCUDA_MISSING
    # The stubs of old toolkits have no error of their own.
    if view.code == codes.Cuda.STUB_LIBRARY or (view.error and _is_stub(view.library)):
        return _stub("libcuda", view.library)
    differ, folder = view.code == codes.Cuda.VERSIONS_DIFFER, _folder_of(view.library)
    if view.code == codes.Cuda.COMPAT_NOT_SUPPORTED or (differ and "compat" in folder):
        return Problem(
            f"The libcuda in {folder} is a forward-compatibility one, which does not work with "
            f"this {'driver' if differ else 'GPU'}.",
            f"{_take_off_path(folder)} In a container, use an image whose CUDA is no newer than "
            "the driver's.",
        )
    return VERSIONS_DIFFER if differ else None


def cuda_failure(view: CudaView, what_fails: str = "CUDA does not start") -> Problem:
    """Why CUDA gave the view's error."""
    if view.code == codes.Cuda.NO_DEVICE:
        return Problem("CUDA sees none of this job's GPUs.", _TRY_ANOTHER_NODE)
    meaning, advice = _CUDA_ERRORS.get(view.code or 0, (view.error, _WAIT))
    number = f" (error {view.code})" if view.code in _CUDA_ERRORS else ""
    return wrong_libcuda(view) or Problem(f"{what_fails}: {meaning}{number}.", advice)


def card_failure(device: Device, code: int) -> Problem:
    """Why NVML cannot read a card."""
    if code in codes.LOST:
        # The vaguer code also comes for a moment while the driver is loaded again.
        is_sure = code == codes.Nvml.GPU_IS_LOST
        state = "has fallen off the bus" if is_sure else "has stopped answering"
        return Problem(
            f"The driver has lost {_name(device)}: it {state} (error {code:d}).",
            f"Save your work. {_RESET if is_sure else _WAIT}",
        )
    meaning, advice = _describe_nvml_error(code)
    return Problem(f"The NVIDIA driver cannot read {_name(device)}: {meaning}.", advice)


def memory_errors(device: Device, count: int) -> Problem:
    errors = "an uncorrectable memory (ECC) error"
    if count > 1:
        errors = f"{count} uncorrectable memory (ECC) errors"
    return Problem(
        f"The driver has counted {errors} on {_name(device)} since the driver was loaded.",
        "Code that touches the bad memory fails, and its kernel needs a restart. Tell the node's "
        "administrator, who can reset the card, and prefer another node.",
    )


def prohibited(gpu: Gpu) -> Problem:
    return Problem(
        f"cuda:{gpu['cuda_index']} is in the compute mode Prohibited, so no process may use it.",
        "Choose another GPU, or ask the administrator to run nvidia-smi -c DEFAULT.",
    )


def held_exclusively(gpu: Gpu, occupant: Occupant) -> Problem:
    return Problem(
        f"cuda:{gpu['cuda_index']} is in exclusive-process mode, which admits one process at a "
        f"time, and {occupant.who} has it.",
        occupant.advice,
    )


def memory_full(gpu: Gpu, occupant: Occupant, held: Optional[int]) -> Problem:
    share = "it"
    if held and gpu["memory_total"]:
        share = f"{held / 2**30:.1f} of its {gpu['memory_total'] / 2**30:.1f} GiB"
    return Problem(
        f"cuda:{gpu['cuda_index']} has little or no memory left: {occupant.who} holds {share}.",
        occupant.advice,
    )


def taken_by_others(gpu: Gpu, compute_mode: Optional[int], under_mps: bool) -> Optional[Problem]:
    """The problem, if the readings alone show that other people keep the job off this GPU."""
    if gpu["cuda_index"] is None:
        return None
    if compute_mode == codes.ComputeMode.PROHIBITED:
        return prohibited(gpu)
    if [holder["kind"] for holder in gpu["holders"] or ()] != ["others"]:
        return None
    if compute_mode == codes.ComputeMode.EXCLUSIVE_PROCESS and not under_mps:
        return held_exclusively(gpu, SOMEONE_ELSE)
    held, total = gpu["holders"][0]["memory"], gpu["memory_total"]
    is_full = held and total and held >= total * FULL_SHARE
    return memory_full(gpu, SOMEONE_ELSE, held) if is_full else None


def _nvml_failure(code: int, library: Optional[str]) -> Problem:
    if _is_stub(library):  # which says that the driver is not loaded
        return _stub("libnvidia-ml", library)
    meaning, advice = _describe_nvml_error(code)
    return _NVML_START_FAILURES.get(code, Problem(f"The NVIDIA driver failed: {meaning}.", advice))


def _describe_nvml_error(code: int) -> Tuple[str, str]:
    meaning, advice = _NVML_ERRORS.get(
        code, ("it gave an error that is newer than gpunb", _CHECK_NVIDIA_SMI)
    )
    return f"{meaning} (error {code:d})", advice


def _name(device: Device) -> str:
    """Names a card by nvidia-smi's number, which is the same in every kernel."""
    if device.smi_index is None:
        return f"the {device.name or 'GPU'}"
    return f"nvidia-smi's GPU {device.smi_index}"


def _is_stub(library: Optional[str]) -> bool:
    paths = (library, os.path.realpath(library)) if library else ()
    return any(os.path.basename(os.path.dirname(path)) == "stubs" for path in paths)


def _stub(name: str, library: Optional[str]) -> Problem:
    folder = _folder_of(library)
    return Problem(
        f"The {name} in {folder} is a stub, which is only for linking and hides the driver's own.",
        _take_off_path(folder),
    )


def _folder_of(library: Optional[str]) -> str:
    return os.path.dirname(library) if library else "a folder on the library path"


def _take_off_path(folder: str) -> str:
    return (
        f"Take {folder} off LD_LIBRARY_PATH, where a module or a start-up file may have put it, "
        "and start Jupyter again."
    )
