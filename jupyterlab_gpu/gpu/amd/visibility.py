"""Applies the variables that hide AMD's GPUs, by the rules of the two runtimes that read them.

ROCr filters first, and HIP's numbers count what it leaves. GPU_DEVICE_ORDINAL is OpenCL's alone.
"""

import re
from typing import List, Mapping, Optional, Sequence

from .topology import Device

ROCR, HIP, CUDA = "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"
VARIABLES = (ROCR, HIP, CUDA)


def visible(environ: Mapping[str, str], devices: Sequence[Device]) -> List[Device]:
    """The devices that HIP shows, in its order."""
    return _after_hip(environ.get(hip_variable(environ)), after_rocr(environ, devices))


def hip_variable(environ: Mapping[str, str]) -> str:
    """The variable that HIP obeys: its own, even if that is empty, or else CUDA's."""
    return HIP if HIP in environ else CUDA


def after_rocr(environ: Mapping[str, str], devices: Sequence[Device]) -> List[Device]:
    """The devices that ROCr shows. An invalid or repeated entry ends the list."""
    if ROCR not in environ:
        return list(devices)
    chosen: List[Device] = []
    for entry in environ[ROCR].lower().split(","):
        named = _named_for_rocr(entry.strip(), devices)
        if len(named) != 1 or named[0] in chosen:
            break
        chosen += named
    return chosen


def _named_for_rocr(entry: str, devices: Sequence[Device]) -> List[Device]:
    if re.fullmatch(r"gpu-[0-9a-f]{1,16}", entry):
        return [d for d in devices if d.unique_id and f"{d.unique_id:016x}".startswith(entry[4:])]
    number = re.fullmatch(r"\+?0*([0-9]{1,9})", entry)
    return list(devices[int(number.group(1)) :][:1]) if number else []


def _after_hip(value: Optional[str], devices: List[Device]) -> List[Device]:
    """The devices that HIP leaves of ROCr's.

    An invalid entry ends the list, as does a space. A repeated one is passed over.
    """
    if value is None:
        return devices
    chosen: List[Device] = []
    for entry in value.split(","):
        named = [
            device
            for number, device in enumerate(devices)
            if entry == str(number) or ("GPU-" in entry and entry in _rocm_uuid(device))
        ]
        if not named:
            break
        if named[0] not in chosen:
            chosen.append(named[0])
    return chosen


def _rocm_uuid(device: Device) -> str:
    return f"GPU-{device.unique_id:016x}" if device.unique_id else "GPU-XX"
