"""Which GPUs are this job's: CUDA's own list, joined to NVML's by UUID and never by number."""

from typing import List, Mapping, Optional

from . import diagnosis, libcuda, visibility
from .model import Assigned, Assignment, CudaDevice, CudaView, Device, Inventory


def assign(environ: Mapping[str, str], view: CudaView, inventory: Inventory) -> Assignment:
    if diagnosis.job_has_no_gpu(environ):
        return Assignment([], problem=diagnosis.NOT_REQUESTED)
    named = visibility.named(environ.get("CUDA_VISIBLE_DEVICES"), inventory.devices)
    shown = [_join(device, inventory) for device in view.devices]
    # Before CUDA 11.4, the driver gives a slice the UUID of its card.
    inferred = view.error not in (None, libcuda.NO_DEVICE) or any(d.partitioned for d in shown)
    if inferred:
        shown = visibility.usable(named, inventory)
    gpus = [Assigned(index, device) for index, device in enumerate(shown)]
    gpus += [Assigned(None, device) for device in _hidden(named, shown)]
    if not gpus:
        return Assignment([], problem=diagnosis.why_none(environ, inventory))
    return Assignment(gpus, inferred, diagnosis.caveat(environ, view, inventory, len(gpus)))


def _join(seen: CudaDevice, inventory: Inventory) -> Device:
    uuids = (f"GPU-{seen.uuid}", f"MIG-{seen.uuid}")
    match: Optional[Device] = next((d for d in inventory.devices if d.uuid in uuids), None)
    lost = any(device.lost for device in inventory.devices)
    return match or Device(None, uuids[" MIG " in (seen.name or "")], seen.name, lost=lost)


def _hidden(named: List[Device], shown: List[Device]) -> List[Device]:
    """The job's, though CUDA does not show them: slices beyond its limit, or all if it sees none.

    Other differences are not evidence, as the variable's numbers may count in another order.
    """
    if not shown:
        return named
    return [d for d in named if d.mig and d not in shown] if any(d.mig for d in shown) else []
