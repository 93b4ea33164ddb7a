"""Asks NVML, in a child, for everything that it can reach."""

from . import child, cuda
from .model import Device, Inventory, Slice


def ask() -> Inventory:
    """Raises child.NoAnswer."""
    devices, *rest = child.ask(__name__, cuda.PATIENCE_SECONDS)
    found = [Device(*device) for device in devices]
    return Inventory([d._replace(mig=d.mig and Slice(*d.mig)) for d in found], *rest)


def main() -> None:
    from .nvml import Nvml

    child.answer(Nvml().inventory)
