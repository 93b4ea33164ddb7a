"""Works out which of AMD's GPUs are this job's, or why it has none."""

import grp
import os
from pathlib import Path
from typing import List, Mapping, NamedTuple, Optional

from ...job import gpu_grant
from .. import problems
from ..model import Problem
from . import sysfs, topology, visibility
from .topology import Device, Topology
from .visibility import ROCR

_IN_A_CONTAINER = (
    "In a container, add --rocm (Apptainer) or --device /dev/kfd --device /dev/dri (Docker)."
)
NOT_STARTED = Problem(
    "This machine has an AMD GPU, but the amdgpu driver has not started it.",
    "Try another node, and tell its administrator.",
)


class Assignment(NamedTuple):
    shown: List[Device]  # in HIP's order
    hidden: List[Device]  # the job's too, but HIP does not show them
    problem: Optional[Problem]


def assign(environ: Mapping[str, str]) -> Assignment:
    """The job's devices, as ROCr's and HIP's variables choose them, and any problem."""
    root = sysfs.root_of(environ)
    machine = topology.read(root)
    problem = _why_none_is_reachable(environ, root, machine)
    if problem:
        return Assignment([], [], problem)
    given = visibility.after_rocr(environ, machine.devices)
    shown = visibility.visible(environ, machine.devices)
    hip_variable = visibility.hip_variable(environ)
    if not given:
        return Assignment([], [], _names_no_gpu(environ, ROCR, machine.devices))
    # A scheduler that does not know the cards' make sets every vendor's variable alike.
    if len(shown) < len(given) and ROCR in environ and environ[ROCR] == environ.get(hip_variable):
        hidden = [device for device in given if device not in shown]
        return Assignment(shown, hidden, _filtered_twice(environ[ROCR], hip_variable))
    if not shown:
        return Assignment([], [], _names_no_gpu(environ, hip_variable, given))
    return Assignment(shown, [], _unnamed_by_scheduler(environ) if len(shown) > 1 else None)


def _why_none_is_reachable(
    environ: Mapping[str, str], root: Path, machine: Topology
) -> Optional[Problem]:
    kfd = root / topology.KFD_DEVICE
    if gpu_grant(environ).none:  # without device cgroups, it can still reach every card
        return problems.NOT_REQUESTED
    if not machine.has_gpus:
        return NOT_STARTED
    if not os.path.exists(str(kfd)):
        return Problem("There is no /dev/kfd here, so no AMD GPU can be used.", _IN_A_CONTAINER)
    if not machine.devices:
        return Problem(
            "The AMD driver shows this job no GPU.", f"{problems.ASK_FOR_A_GPU}. {_IN_A_CONTAINER}"
        )
    # One render node with the wrong permissions stops ROCr, even if it is not the one wanted.
    for path in (kfd, *(device.render_node for device in machine.devices)):
        if not os.access(str(path), os.R_OK | os.W_OK):
            return Problem(
                f"You may not open /{path.relative_to(root)}, so ROCm cannot start.",
                f"Ask an administrator to add you to the group {_group(path)}, then log in again.",
            )
    return None


def _group(path: Path) -> str:
    """The group that a user must be in to open the device."""
    try:
        name = grp.getgrgid(path.stat().st_gid).gr_name
    except (KeyError, OSError):
        name = "root"
    return "render or video" if name == "root" else name


def _names_no_gpu(environ: Mapping[str, str], variable: str, among: List[Device]) -> Problem:
    value = environ[variable]
    if value in problems.NO_GPU_VALUES:
        return problems.all_hidden(variable, value)
    is_second = variable != ROCR and ROCR in environ
    counted = f", as it counts only those that {ROCR} leaves" if is_second else ""
    numbers = "0" if len(among) == 1 else f"numbers from 0 to {len(among) - 1}"
    return Problem(
        f'{variable} is "{value}", which names no GPU here{counted}.',
        f"Leave it as the scheduler sets it, or give {numbers}.",
    )


def _filtered_twice(value: str, hip_variable: str) -> Problem:
    return Problem(
        f'{ROCR} and {hip_variable} are both "{value}". HIP applies the second to what the first '
        "leaves, which hides GPUs of this job.",
        f"Run %gpuselect all in the first cell, or connect with: --pre 'unset {hip_variable}'",
    )


def _unnamed_by_scheduler(environ: Mapping[str, str]) -> Optional[Problem]:
    scheduler = gpu_grant(environ).unnamed_by
    if not scheduler or any(name in environ for name in visibility.VARIABLES):
        return None
    return problems.unnamed_by(scheduler)
