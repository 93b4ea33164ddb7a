"""Asks NVML, in a child process, for every device that it can reach. For %gpuinfo --why."""

from .. import child
from .model import Device, Inventory, MigSlice


def ask(log: child.Log) -> Inventory:
    """Runs `main` in a child. Raises child.NoAnswer if that crashes or times out."""
    devices, *rest = child.ask(__name__, child.DRIVER_TIMEOUT_SECONDS, log)
    found = [Device(*device) for device in devices]
    return Inventory([d._replace(mig=d.mig and MigSlice(*d.mig)) for d in found], *rest)


def main() -> None:
    from .nvml import Nvml  # here, so that only the child loads pynvml

    child.answer(Nvml().start())
