"""Parses CUDA_VISIBLE_DEVICES by the driver's rules, for when the driver cannot be asked."""

import re
from typing import List, Optional, Sequence

from ..model import bare_uuid
from .model import Device, Inventory

_MANY_SLICES_FROM_DRIVER = 570


def named_devices(value: Optional[str], devices: Sequence[Device]) -> List[Device]:
    """The cards and slices that the variable names, in its order. `value` is None if it is unset.

    As in the driver, an invalid entry ends the list, and a repeated one empties it.
    """
    cards = [device for device in devices if not device.mig]
    chosen = cards if value is None else []
    for entry in value.split(",") if value else []:
        device = _look_up(entry.strip(), cards, devices)
        if device is None:
            break
        if device in chosen:
            return []
        chosen.append(device)
    parts = [part for device in chosen for part in _slices_or_whole(device, devices)]
    return sorted(set(parts), key=parts.index)


def usable_devices(devices: Sequence[Device], inventory: Inventory) -> List[Device]:
    """Those of the named devices that one process can use.

    Before driver 570, that is one slice and nothing else if any slice is named. Since then, it is
    one slice for each GPU instance.
    """
    slices = [device for device in devices if device.mig]
    major = (inventory.driver or "").partition(".")[0]
    if slices and not (major.isdecimal() and int(major) >= _MANY_SLICES_FROM_DRIVER):
        return slices[:1]
    instances = [(d.smi_index, d.mig and d.mig.gpu_instance) for d in devices]
    return [device for at, device in enumerate(devices) if instances.index(instances[at]) == at]


def _look_up(entry: str, cards: Sequence[Device], devices: Sequence[Device]) -> Optional[Device]:
    """The device that one entry names: by its number, or by the start of its UUID."""
    number = re.match(r"\+?([0-9]{1,9})(?![0-9])", entry)
    if number:  # whatever follows the digits is ignored
        return cards[int(number.group(1))] if int(number.group(1)) < len(cards) else None
    if not entry.startswith(("GPU-", "MIG-")):
        return None
    matches = [
        d for d in devices if _full_uuid(d).startswith(entry) or entry == _legacy_mig_name(d)
    ]
    return matches[0] if len(matches) == 1 else None


def _full_uuid(device: Device) -> str:
    """The UUID as the variable must give it, with a prefix even on a Jetson."""
    return f"{'MIG' if device.mig else 'GPU'}-{bare_uuid(device.uuid)}" if device.uuid else ""


def _legacy_mig_name(device: Device) -> Optional[str]:
    mig = device.mig
    return f"MIG-{mig.card_uuid}/{mig.gpu_instance}/{mig.compute_instance}" if mig else None


def _slices_or_whole(device: Device, devices: Sequence[Device]) -> List[Device]:
    """The slices of a card in MIG mode, or else the device itself."""
    if not device.partitioned:
        return [device]
    return [part for part in devices if part.mig and part.smi_index == device.smi_index]
