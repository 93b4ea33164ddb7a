"""CUDA_VISIBLE_DEVICES, read by the driver's rules, for when the driver cannot be asked."""

import re
from typing import List, Optional, Sequence

from .model import Device, Inventory

_MANY_SLICES_FROM_DRIVER = 570


def named(value: Optional[str], devices: Sequence[Device]) -> List[Device]:
    """The cards and slices that the variable names, in its order. None means that it is unset."""
    cards = [device for device in devices if not device.mig]
    chosen = cards if value is None else []
    for entry in value.split(",") if value else []:
        device = _look_up(entry.strip(), cards, devices)
        if device is None:
            break
        if device in chosen:
            return []
        chosen.append(device)
    parts = [part for device in chosen for part in _parts(device, devices)]
    return sorted(set(parts), key=parts.index)


def usable(devices: Sequence[Device], inventory: Inventory) -> List[Device]:
    """Those that one process gets: one slice and nothing else, or lately one per GPU instance."""
    slices = [device for device in devices if device.mig]
    major = (inventory.driver or "").partition(".")[0]
    if slices and not (major.isdecimal() and int(major) >= _MANY_SLICES_FROM_DRIVER):
        return slices[:1]
    instances = [(d.smi_index, d.mig and d.mig.gpu_instance) for d in devices]
    return [device for at, device in enumerate(devices) if instances.index(instances[at]) == at]


def _look_up(entry: str, cards: Sequence[Device], devices: Sequence[Device]) -> Optional[Device]:
    number = re.match(r"\+?([0-9]{1,9})(?![0-9])", entry)
    if number:  # whatever follows the digits is ignored
        return cards[int(number.group(1))] if int(number.group(1)) < len(cards) else None
    if not entry.startswith(("GPU-", "MIG-")):
        return None
    matches = [d for d in devices if (d.uuid or "").startswith(entry) or entry == _old_name(d)]
    return matches[0] if len(matches) == 1 else None


def _old_name(device: Device) -> Optional[str]:
    mig = device.mig
    return f"MIG-{mig.card_uuid}/{mig.gpu_instance}/{mig.compute_instance}" if mig else None


def _parts(device: Device, devices: Sequence[Device]) -> List[Device]:
    if not device.partitioned:
        return [device]
    return [part for part in devices if part.mig and part.smi_index == device.smi_index]
