"""Chooses the vendor whose GPUs this machine has."""

from pathlib import Path
from typing import Mapping, Set

from .amd import sysfs, topology, visibility
from .vendor import Vendor

_NVIDIA, _AMD = 0x10DE, 0x1002
# PCI classes. An Instinct card is an "other display" or an accelerator.
_VGA, _3D, _OTHER_DISPLAY, _ACCELERATOR = 0x0300, 0x0302, 0x0380, 0x1200


def find_vendor(environ: Mapping[str, str]) -> Vendor:
    """AMD's `Vendor`, or else NVIDIA's, even with no GPU. Only the sampler may call it."""
    # Imported late: kernels use this module and must not load pynvml, and AMD's needs Unix.
    if is_amd(environ):
        from .amd.vendor import Amd

        return Amd(environ)
    from .nvidia.vendor import Nvidia

    return Nvidia(environ)


def is_amd(environ: Mapping[str, str]) -> bool:
    """Whether the GPUs to use are AMD's. It reads only files that cannot hang.

    Many machines with an NVIDIA card drive their screen with an AMD processor's own GPU. So NVIDIA
    wins, working or not, unless the variables choose among AMD's GPUs alone.
    """
    root = sysfs.root_of(environ)
    machine = topology.read(root)
    if not (machine.has_gpus or _classes(root, _AMD) & {_OTHER_DISPLAY, _ACCELERATOR}):
        return False
    if not _classes(root, _NVIDIA) & {_VGA, _3D}:
        return True
    named = [name for name in visibility.VARIABLES if name in environ]
    is_for_amd = bool(named) and visibility.CUDA not in named
    return is_for_amd and bool(visibility.visible(environ, machine.devices))


def _classes(root: Path, vendor: int) -> Set[int]:
    """The kinds of device that a vendor has on the PCI bus."""
    devices = sysfs.entries(root / topology.PCI_FOLDER)
    theirs = (device for device in devices if sysfs.number(device / "vendor") == vendor)
    return {(sysfs.number(device / "class") or 0) >> 8 for device in theirs}
