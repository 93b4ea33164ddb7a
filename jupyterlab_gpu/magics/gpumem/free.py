"""%gpumem --free: lets go of what IPython and the frameworks' caches hold, and never a variable."""

import gc
import sys
from typing import Any, Collection, Dict, List

from .. import allocators
from ..allocators import Allocation
from ..kernel import KernelGpus
from . import accounts, leftovers, survey
from .accounts import size
from .arrays import CPU
from .survey import Kind, Survey


def run(shell: Any, kernel: KernelGpus) -> List[str]:
    found, before, held_before = survey.take(shell), allocators.read(), _kernel_memory(kernel)
    in_use = {*found.holdings, *(f"cuda:{each.device}" for each in before)} - {CPU}
    in_use.update(device for device, held in held_before.items() if held)

    lines = [_drop_leftovers(shell, found, in_use or {CPU})]
    gc.collect()  # frames and their errors refer to each other
    try:
        _empty_caches(before, in_use)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        lines.append(f"A cache could not be emptied ({cause}). Restart the kernel to free it.")

    after, held_after = allocators.read(), _kernel_memory(kernel)
    for device in sorted(in_use):
        if held_before.get(device) and device in held_after:
            back = max(0, held_before[device] - held_after[device])
            now = size(held_after[device])
            lines.append(f"{device}: {size(back)} came back. This kernel now holds {now}.")
        elif _reserved(before, device):
            back = max(0, _reserved(before, device) - _reserved(after, device))
            lines.append(f"{device}: {size(back)} came back, by the frameworks' own count.")
    reusable = _allocated_by_jax(before) - _allocated_by_jax(after)
    if reusable > 0:
        lines.append(f"JAX has {size(reusable)} more to reuse, but never gives its pool back.")
    return lines


def _drop_leftovers(shell: Any, found: Survey, devices: Collection[str]) -> str:
    """Drops the last traceback and the results that are on these devices, and says so.

    Other results are kept, as they may have been costly to make.
    """
    results = [
        root
        for root in found.roots
        if root.kind is Kind.RESULT and any(block.device in devices for block in root.reach)
    ]
    names = [root.name for root in results]
    if getattr(sys, "last_value", None) is not None:
        names.insert(0, "the last traceback")
    leftovers.forget_results(shell, {root.object_id for root in results})
    leftovers.forget_last_error(shell)
    if not names:
        return "No result or traceback held any memory."
    alone = sum(
        holding.size
        for device in devices
        for holding in found.holdings.get(device, ())
        if holding.root.kind > Kind.VARIABLE
    )
    held = f"{size(alone)}{' on the CPU' * (CPU in devices)}" if alone else "nothing"
    return f"Let go of {accounts.list_names(names)}, which held {held} beyond what variables hold."


def _empty_caches(allocations: List[Allocation], in_use: Collection[str]) -> None:
    """Empties each cache with its own device current, or cuda:0 might be given a context."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    for each in allocations:
        if torch and each.framework == "torch":
            with torch.cuda.device(each.device):
                torch.cuda.empty_cache()
    if cupy and any(each.framework == "CuPy" for each in allocations):
        for device, pool in allocators.cupy_pools():
            if pool.total_bytes():
                with cupy.cuda.Device(device):
                    pool.free_all_blocks()
    for kind in {"mps", "xpu"} & {device.partition(":")[0] for device in in_use}:
        if hasattr(getattr(torch, kind, None), "empty_cache"):
            getattr(torch, kind).empty_cache()


def _kernel_memory(kernel: KernelGpus) -> Dict[str, int]:
    gpus = accounts.by_device(kernel.status())
    return {name: g["kernel_memory"] for name, g in gpus.items() if g["kernel_memory"] is not None}


def _reserved(allocations: List[Allocation], device: str) -> int:
    return sum(each.reserved or 0 for each in allocations if f"cuda:{each.device}" == device)


def _allocated_by_jax(allocations: List[Allocation]) -> int:
    return sum(e.allocated for e in allocations if e.framework == "JAX" and e.reserved)
