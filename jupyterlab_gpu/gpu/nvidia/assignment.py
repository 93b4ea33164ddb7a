"""Works out which GPUs are this job's, from CUDA's own list of devices.

That list is matched to NVML's by UUID and never by number, as the two can count in different
orders.
"""

from typing import List, Mapping, NamedTuple, Optional

from ...job import gpu_grant
from .. import problems
from ..model import Problem, bare_uuid
from . import codes, diagnosis, libcuda, visibility
from .model import CudaDevice, CudaView, Device, Inventory


class AssignedDevice(NamedTuple):
    cuda_index: Optional[int]  # None if CUDA does not show it
    device: Device


class Assignment(NamedTuple):
    """The job's devices, and why there are none or what is wrong with them."""

    gpus: List[AssignedDevice]
    inferred: bool = False  # from CUDA_VISIBLE_DEVICES, because the driver could not be asked
    problem: Optional[Problem] = None
    may_recover: bool = False


def assign(environ: Mapping[str, str], view: CudaView, inventory: Inventory) -> Assignment:
    """The devices that CUDA shows. If it failed, those that CUDA_VISIBLE_DEVICES names."""
    if gpu_grant(environ).none:  # without device cgroups, it can still reach every card
        return Assignment([], problem=problems.NOT_REQUESTED)
    named = visibility.named_devices(environ.get("CUDA_VISIBLE_DEVICES"), inventory.devices)
    shown = [_match_by_uuid(device, inventory) for device in view.devices]
    # Before CUDA 11.4, the driver gives a slice the UUID of its card.
    failed = view.error is not None and view.code != codes.Cuda.NO_DEVICE
    inferred = failed or any(device.partitioned for device in shown)
    if inferred:
        shown = visibility.usable_devices(named, inventory)
    gpus = [AssignedDevice(index, device) for index, device in enumerate(shown)]
    gpus += [AssignedDevice(None, device) for device in _hidden_from_cuda(named, shown)]
    if not gpus:
        hidden = environ.get("CUDA_VISIBLE_DEVICES") in problems.NO_GPU_VALUES
        may_recover = not hidden and inventory.error not in (None, codes.Nvml.LIBRARY_NOT_FOUND)
        return Assignment([], False, diagnosis.why_no_gpu(environ, inventory), may_recover)
    problem = diagnosis.warning_about_gpus(environ, view, inventory, len(gpus))
    return Assignment(gpus, inferred, problem, _may_recover(view, inventory, gpus))


def _may_recover(view: CudaView, inventory: Inventory, gpus: List[AssignedDevice]) -> bool:
    """Whether the driver failed. A library that is missing or a stub will not fix itself."""
    return (
        (view.error not in (None, libcuda.NOT_FOUND) and view.code != codes.Cuda.STUB_LIBRARY)
        or inventory.error not in (None, codes.Nvml.LIBRARY_NOT_FOUND)
        or any(gpu.device.error for gpu in gpus)
    )


def _match_by_uuid(seen: CudaDevice, inventory: Inventory) -> Device:
    """NVML's entry for a device that CUDA shows, or a stand-in if NVML has none."""
    for device in inventory.devices:
        if bare_uuid(device.uuid) == seen.uuid:
            return device
    # NVML gives no UUID for a card that it cannot open, so this may be one of those.
    failed = [device for device in inventory.devices if device.error]
    uuid = f"{'MIG' if ' MIG ' in (seen.name or '') else 'GPU'}-{seen.uuid}"
    smi_index = failed[0].smi_index if len(failed) == 1 else None
    return Device(smi_index, uuid, seen.name, error=failed[0].error if failed else None)


def _hidden_from_cuda(named: List[Device], shown: List[Device]) -> List[Device]:
    """The job's devices that CUDA does not show: slices over its limit, or all if it shows none.

    Other differences are not evidence, as the variable's numbers may count in another order.
    """
    if not shown:
        return named
    return [d for d in named if d.mig and d not in shown] if any(d.mig for d in shown) else []
