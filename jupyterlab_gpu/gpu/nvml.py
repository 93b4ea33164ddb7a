"""NVML through pynvml, with every call guarded on its own. Any of them may hang."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

import pynvml

from .model import Device, Inventory, Slice

# The power cap (0x4), idleness (0x1) and clock settings (0x2) are normal.
_THROTTLES = ((0x20 | 0x40, "heat"), (0x80, "power-supply"), (0x8, "hardware"))
_LOST = (pynvml.NVML_ERROR_GPU_IS_LOST, pynvml.NVML_ERROR_UNKNOWN)


class Reading(NamedTuple):
    """None is what the device cannot say."""

    memory_used: Optional[int] = None
    memory_total: Optional[int] = None
    utilization: Optional[int] = None
    temperature: Optional[int] = None
    power: Optional[float] = None
    power_limit: Optional[float] = None
    throttled: Optional[List[str]] = None
    processes: Optional[Dict[int, Optional[int]]] = None  # memory by pid
    renderers: Optional[Dict[int, Optional[int]]] = None  # the same, for graphics
    lost: bool = False


class Nvml:
    def __init__(self) -> None:
        self._handles: Dict[Device, Tuple[Any, Any]] = {}  # its own, and its card's
        try:
            pynvml.nvmlInit()
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as error:
            self.inventory = Inventory([], error=error.value)
        else:
            devices = [device for index in range(count) for device in self._find(index)]
            code = _try("nvmlSystemGetCudaDriverVersion")
            cuda = code and f"{code // 1000}.{code % 1000 // 10}"
            self.inventory = Inventory(devices, _text("nvmlSystemGetDriverVersion"), cuda)

    def read(self, device: Device, under_mps: bool = False) -> Reading:
        if device not in self._handles:
            return Reading(lost=device.lost)
        own, card = self._handles[device]
        try:
            utilization = None if device.mig else pynvml.nvmlDeviceGetUtilizationRates(own).gpu
        except pynvml.NVMLError as error:
            utilization, gone = None, error.value in _LOST
        else:
            gone = False
        # The first version counts the driver's own reserve as used.
        memory = _try("nvmlDeviceGetMemoryInfo", own, getattr(pynvml, "nvmlMemory_v2", None))
        memory = memory or _try("nvmlDeviceGetMemoryInfo", own)
        processes = _processes(own, "Compute")
        if under_mps and processes is not None:
            processes.update(_processes(own, "MPSCompute") or {})
        return Reading(
            memory_used=memory and memory.used,
            memory_total=memory and memory.total,
            utilization=utilization,
            temperature=_try("nvmlDeviceGetTemperature", card, pynvml.NVML_TEMPERATURE_GPU),
            power=_watts(_try("nvmlDeviceGetPowerUsage", card)),
            power_limit=_watts(_try("nvmlDeviceGetEnforcedPowerLimit", card)),
            throttled=_throttled(card),
            processes=processes,
            renderers=_processes(own, "Graphics"),
            lost=gone and memory is None,
        )

    def _find(self, index: int) -> List[Device]:
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            # CUDA does not count a card that this job may not open.
            forbidden = error.value == pynvml.NVML_ERROR_NO_PERMISSION
            return [] if forbidden else [Device(index, None, None, lost=True)]
        mode = _try("nvmlDeviceGetMigMode", handle)
        card = _describe(index, handle)._replace(partitioned=bool(mode and mode[0]))
        found = {card: (handle, handle)}
        places = card.partitioned and _try("nvmlDeviceGetMaxMigDeviceCount", handle)
        for place in range(places or 0):
            part = _try("nvmlDeviceGetMigDeviceHandleByIndex", handle, place)
            if part is not None:
                found[_describe_slice(card, _describe(index, part), part)] = (part, handle)
        self._handles.update(found)
        return list(found)


def _describe(index: int, handle: Any) -> Device:
    return Device(index, _text("nvmlDeviceGetUUID", handle), _text("nvmlDeviceGetName", handle))


def _describe_slice(card: Device, part: Device, handle: Any) -> Device:
    profile = re.search(r"\bMIG (\S+)", part.name or "")
    instances = (_try(f"nvmlDeviceGet{kind}InstanceId", handle) for kind in ("Gpu", "Compute"))
    mig = Slice(profile.group(1) if profile else None, card.uuid, *instances)
    return part._replace(name=part.name or card.name, mig=mig)


def _throttled(card: Any) -> Optional[List[str]]:
    bits = _first(card, "CurrentClocksEventReasons", "CurrentClocksThrottleReasons")
    if bits is None:
        return None
    reasons = [reason for mask, reason in _THROTTLES if bits & mask]
    return reasons[:-1] if reasons[1:] and bits & 0x8 else reasons  # 0x8 comes with 0x40 and 0x80


def _processes(handle: Any, kind: str) -> Optional[Dict[int, Optional[int]]]:
    # pynvml's unversioned call is _v3, which the K40's last driver does not have.
    found = _first(handle, f"{kind}RunningProcesses_v3", f"{kind}RunningProcesses_v2")
    return None if found is None else {process.pid: process.usedGpuMemory for process in found}


def _watts(milliwatts: Optional[int]) -> Optional[float]:
    return None if milliwatts is None else round(milliwatts / 1000, 1)


def _first(handle: Any, newer: str, older: str) -> Any:
    answer = _try(f"nvmlDeviceGet{newer}", handle)
    return _try(f"nvmlDeviceGet{older}", handle) if answer is None else answer


def _text(function: str, *arguments: object) -> Optional[str]:
    try:
        return str(getattr(pynvml, function)(*arguments))
    except UnicodeDecodeError as error:  # seen under WSL
        return error.object.decode(errors="replace")
    except pynvml.NVMLError:
        return None


def _try(function: str, *arguments: object) -> Any:
    try:
        return getattr(pynvml, function)(*arguments)
    except Exception:  # not only NVMLError: pynvml has others for an old driver
        return None
