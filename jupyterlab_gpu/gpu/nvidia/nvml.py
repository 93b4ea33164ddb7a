"""Lists and reads the GPUs with NVML, the library behind nvidia-smi, through pynvml.

Each call is guarded on its own, so one that fails blanks only its own reading. Any of them may
hang, so only a child process imports this module.
"""

import re
import traceback
from typing import Any, Dict, List, Optional, Set, Tuple

import pynvml

from ..child import log_to_stderr
from ..model import MemoryByPid, Reading
from .model import Device, Inventory, MigSlice

# The bits that say why a card is slowed down, with our name for each.
# The power cap (0x4), idleness (0x1) and clock settings (0x2) are normal.
_THROTTLE_REASONS = ((0x20 | 0x40, "heat"), (0x80, "power-supply"), (0x8, "hardware"))
_LOST_ERRORS = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_UNKNOWN)
# Besides the driver's errors: pynvml has another class for an old driver, and an old pynvml lacks
# some functions and arguments.
_EXPECTED_ERRORS = (
    pynvml.NVMLError,
    getattr(pynvml, "NVMLLibraryMismatchError", pynvml.NVMLError),
    AttributeError,
    TypeError,
)

_failures_logged: Set[str] = set()  # by function, as the same call is made for every sample


class Nvml:
    """Starts NVML, and lists the devices that it can reach as `inventory`."""

    def __init__(self) -> None:
        self._handles: Dict[Device, Tuple[Any, Any]] = {}  # a device's own, and its card's
        try:
            pynvml.nvmlInit()
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as error:
            self.inventory = Inventory([], error=error.value)
        else:
            devices = [device for index in range(count) for device in self._devices_of_card(index)]
            code = _call("nvmlSystemGetCudaDriverVersion")
            cuda = code and f"{code // 1000}.{code % 1000 // 10}"
            self.inventory = Inventory(devices, _call_for_text("nvmlSystemGetDriverVersion"), cuda)

    def read(self, device: Device, under_mps: bool = False) -> Reading:
        """Measures a device. A slice has no utilisation, and has its card's sensors."""
        if device not in self._handles:
            return Reading(lost=device.lost)
        own, card = self._handles[device]
        try:
            utilization = None if device.mig else pynvml.nvmlDeviceGetUtilizationRates(own).gpu
        except pynvml.NVMLError as error:
            utilization, gone = None, error.value in _LOST_ERRORS
        else:
            gone = False
        # The first version counts the driver's own reserve as used.
        memory = _call("nvmlDeviceGetMemoryInfo", own, getattr(pynvml, "nvmlMemory_v2", None))
        memory = memory or _call("nvmlDeviceGetMemoryInfo", own)
        processes = _processes(own, "Compute")
        if under_mps and processes is not None:
            processes.update(_processes(own, "MPSCompute") or {})
        return Reading(
            memory_used=memory and memory.used,
            memory_total=memory and memory.total,
            utilization=utilization,
            temperature=_call("nvmlDeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            power=_watts(_call("nvmlDeviceGetPowerUsage", card)),
            power_limit=_watts(_call("nvmlDeviceGetEnforcedPowerLimit", card)),
            throttled=_throttle_reasons(card),
            compute_processes=processes,
            graphics_processes=_processes(own, "Graphics"),
            lost=gone and memory is None,
        )

    def _devices_of_card(self, index: int) -> List[Device]:
        """The card with this number, then its MIG slices. Keeps their handles for `read`."""
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            # CUDA does not count a card that this job may not open.
            forbidden = error.value == pynvml.NVML_ERROR_NO_PERMISSION
            return [] if forbidden else [Device(index, None, None, lost=True)]
        mode = _call("nvmlDeviceGetMigMode", handle)
        card = _describe(index, handle)._replace(partitioned=bool(mode and mode[0]))
        found = {card: (handle, handle)}
        slots = card.partitioned and _call("nvmlDeviceGetMaxMigDeviceCount", handle)
        for slot in range(slots or 0):
            part = _call("nvmlDeviceGetMigDeviceHandleByIndex", handle, slot)
            if part is not None:
                found[_describe_slice(card, _describe(index, part), part)] = (part, handle)
        self._handles.update(found)
        return list(found)


def _describe(index: int, handle: Any) -> Device:
    return Device(
        index,
        _call_for_text("nvmlDeviceGetUUID", handle),
        _call_for_text("nvmlDeviceGetName", handle),
    )


def _describe_slice(card: Device, part: Device, handle: Any) -> Device:
    profile = re.search(r"\bMIG (\S+)", part.name or "")
    instances = (_call(f"nvmlDeviceGet{kind}InstanceId", handle) for kind in ("Gpu", "Compute"))
    mig = MigSlice(profile.group(1) if profile else None, card.uuid, *instances)
    return part._replace(name=part.name or card.name, mig=mig)


def _throttle_reasons(card: Any) -> Optional[List[str]]:
    bits = _get_newer_or_older(card, "CurrentClocksEventReasons", "CurrentClocksThrottleReasons")
    if bits is None:
        return None
    reasons = [reason for mask, reason in _THROTTLE_REASONS if bits & mask]
    return reasons[:-1] if reasons[1:] and bits & 0x8 else reasons  # 0x8 comes with 0x40 and 0x80


def _processes(handle: Any, kind: str) -> Optional[MemoryByPid]:
    # pynvml's unversioned call is _v3, which the K40's last driver does not have.
    found = _get_newer_or_older(handle, f"{kind}RunningProcesses_v3", f"{kind}RunningProcesses_v2")
    return None if found is None else {process.pid: process.usedGpuMemory for process in found}


def _watts(milliwatts: Optional[int]) -> Optional[float]:
    return None if milliwatts is None else round(milliwatts / 1000, 1)


def _get_newer_or_older(handle: Any, newer: str, older: str) -> Any:
    """Calls nvmlDeviceGet<newer>, or nvmlDeviceGet<older> if that fails."""
    answer = _call(f"nvmlDeviceGet{newer}", handle)
    return _call(f"nvmlDeviceGet{older}", handle) if answer is None else answer


def _call_for_text(function: str, *arguments: object) -> Optional[str]:
    try:
        return str(getattr(pynvml, function)(*arguments))
    except UnicodeDecodeError as error:  # seen under WSL
        return error.object.decode(errors="replace")
    except pynvml.NVMLError:
        return None


def _call(function: str, *arguments: object) -> Any:
    """The result of a pynvml function, or None if it fails. Logs an unexpected error once."""
    try:
        return getattr(pynvml, function)(*arguments)
    except _EXPECTED_ERRORS:
        return None
    except Exception:
        if function not in _failures_logged:
            _failures_logged.add(function)
            log_to_stderr(f"{function} failed, so its reading is blank.\n{traceback.format_exc()}")
        return None
