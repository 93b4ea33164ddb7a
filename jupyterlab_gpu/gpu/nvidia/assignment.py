"""Works out which GPUs are this job's, from CUDA's own list of devices.

That list is matched to NVML's by UUID and never by number, as the two can count in different
orders.
"""

from typing import List, Mapping, NamedTuple, Optional

from ...job import gpu_grant
from ..model import Problem
from . import diagnosis, libcuda, visibility
from .model import CudaDevice, CudaView, Device, Inventory


class AssignedDevice(NamedTuple):
    cuda_index: Optional[int]  # None if CUDA does not show it
    device: Device


class Assignment(NamedTuple):
    """The job's devices, and why there are none or what is wrong with them."""

    gpus: List[AssignedDevice]
    inferred: bool = False  # from CUDA_VISIBLE_DEVICES, because the driver could not be asked
    problem: Optional[Problem] = None


def assign(environ: Mapping[str, str], view: CudaView, inventory: Inventory) -> Assignment:
    """The devices that CUDA shows. If it failed, those that CUDA_VISIBLE_DEVICES names."""
    if gpu_grant(environ).none:  # without device cgroups, it can still reach every card
        return Assignment([], problem=diagnosis.NOT_REQUESTED)
    named = visibility.named_devices(environ.get("CUDA_VISIBLE_DEVICES"), inventory.devices)
    shown = [_match_by_uuid(device, inventory) for device in view.devices]
    # Before CUDA 11.4, the driver gives a slice the UUID of its card.
    inferred = view.error not in (None, libcuda.NO_DEVICE) or any(d.partitioned for d in shown)
    if inferred:
        shown = visibility.usable_devices(named, inventory)
    gpus = [AssignedDevice(index, device) for index, device in enumerate(shown)]
    gpus += [AssignedDevice(None, device) for device in _hidden_from_cuda(named, shown)]
    if not gpus:
        return Assignment([], problem=diagnosis.why_no_gpu(environ, inventory))
    return Assignment(
        gpus, inferred, diagnosis.warning_about_gpus(environ, view, inventory, len(gpus))
    )


def _match_by_uuid(seen: CudaDevice, inventory: Inventory) -> Device:
    """NVML's entry for a device that CUDA shows, or a stand-in if NVML has none."""
    uuids = (f"GPU-{seen.uuid}", f"MIG-{seen.uuid}")
    match: Optional[Device] = next((d for d in inventory.devices if d.uuid in uuids), None)
    lost = any(device.lost for device in inventory.devices)
    return match or Device(None, uuids[" MIG " in (seen.name or "")], seen.name, lost=lost)


def _hidden_from_cuda(named: List[Device], shown: List[Device]) -> List[Device]:
    """The job's devices that CUDA does not show: slices over its limit, or all if it shows none.

    Other differences are not evidence, as the variable's numbers may count in another order.
    """
    if not shown:
        return named
    return [d for d in named if d.mig and d not in shown] if any(d.mig for d in shown) else []
