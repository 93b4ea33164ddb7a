"""Works out how much of a GPU's memory is this kernel's."""

import os

from ..gpu.holders import total, without_lineage
from ..gpu.report import Gpu


def with_kernel_memory(gpu: Gpu) -> Gpu:
    """Adds `kernel_memory`: what this process and its children hold, or None if unknown."""
    holders = gpu["holders"]
    if holders is None:
        return dict(gpu, kernel_memory=None)
    ours = [each["memory"] for each in holders if os.getpid() in each.get("lineage", ())]
    # It may be among processes that cannot be identified, or missing from the list.
    unsure = gpu["memory_unattributed"] or any(each["kind"] == "unknown" for each in holders)
    public = list(map(without_lineage, holders))
    return dict(gpu, holders=public, kernel_memory=total(ours) if ours or unsure else 0)
