"""Finds whether a GPU has no room for another process or more memory, and who has taken it."""

import os
from typing import Iterator, Optional

from ... import proc
from ...gpu.holders import Holder, lineage
from ...gpu.model import Problem
from ...gpu.nvidia import codes, diagnosis, libcuda
from ...gpu.nvidia.diagnosis import Occupant
from ...gpu.report import Gpu

_FREE_IT_HERE = (
    "%gpumem shows what holds it, and %gpumem --free lets caches go. Or restart the kernel."
)
_ALONE_HERE = Occupant(
    "this kernel",
    "It can be used here, but not by another notebook or by a process that this one starts. To "
    "give it up, restart the kernel.",
)
_UNLISTED = Occupant(
    "a process that the driver does not name",
    "Shut down your other notebooks. If that does not help it is someone else's: use another GPU.",
)


def closed_to_others(gpu: Gpu, compute_mode: Optional[int]) -> Iterator[Problem]:
    """For a GPU that has refused a new process, yields the problem if its mode explains that."""
    if compute_mode == codes.ComputeMode.PROHIBITED:
        yield diagnosis.prohibited(gpu)
    if compute_mode == codes.ComputeMode.EXCLUSIVE_PROCESS:
        occupant = _ALONE_HERE if _has_context(gpu) else _occupant(gpu, _largest_holder(gpu))
        yield diagnosis.held_exclusively(gpu, occupant)


def is_nearly_full(gpu: Gpu) -> bool:
    total = gpu["memory_total"]
    return bool(total and gpu["memory_used"] >= total * diagnosis.FULL_SHARE)


def memory_full(gpu: Gpu) -> Problem:
    holder = _largest_holder(gpu)
    return diagnosis.memory_full(gpu, _occupant(gpu, holder), holder["memory"])


def _largest_holder(gpu: Gpu) -> Holder:
    unattributed = gpu["memory_used"] if gpu["holders"] is None else gpu["memory_unattributed"]
    holders = [*(gpu["holders"] or ()), {"kind": "unknown", "memory": unattributed}]
    return max(holders, key=lambda holder: holder["memory"] or 0)


def _occupant(gpu: Gpu, holder: Holder) -> Occupant:
    if holder["kind"] == "others":
        return diagnosis.SOMEONE_ELSE
    if holder["kind"] == "unknown":
        if _has_context(gpu):
            return Occupant(f"this kernel, or else {_UNLISTED.who},", _FREE_IT_HERE)
        return _UNLISTED
    pid = holder["pid"]
    if pid == os.getpid():
        return Occupant("this kernel", _FREE_IT_HERE)
    process, end_it = f"process {pid} ({holder['command']})", f"Let it finish, or run: !kill {pid}"
    if os.getpid() in lineage(pid):
        return Occupant(f"{process}, which this kernel started,", end_it)
    environ = proc.environ(pid)
    if "JPY_PARENT_PID" not in environ:  # which Jupyter gives each kernel
        return Occupant(f"your {process}", end_it)
    name = environ.get("JPY_SESSION_NAME") or f"process {pid}"
    return Occupant(
        f"another notebook of yours ({name})",
        "Shut its kernel down, or choose another GPU with %gpuselect.",
    )


def _has_context(gpu: Gpu) -> bool:
    """Whether this kernel is using the GPU, which it knows even where the driver lists no one."""
    driver = libcuda.driver_if_started()
    if driver is None:
        return False
    with driver.contexts_in_use() as contexts:
        return gpu["cuda_index"] in contexts.values()
