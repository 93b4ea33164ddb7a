"""Gives a session on a plain server the cards that --devices or --gpus chose."""

from typing import MutableMapping

from ..gpu import detect
from ..gpu.amd import sysfs, topology, visibility
from .exceptions import SessionFailed


def choose_cards(chosen: str, environ: MutableMapping[str, str]) -> None:
    """The job's script has put `chosen` in CUDA_VISIBLE_DEVICES, which is right for NVIDIA's.

    ROCm counts cards in another order than amd-smi, whose numbers these are.
    """
    if not detect.is_amd(environ):
        return
    devices = topology.read(sysfs.root_of(environ)).devices
    if not devices:  # the sidebar says why
        return
    places = []
    for entry in chosen.split(","):
        named = [n for n, d in enumerate(devices) if entry in (str(d.smi_index), d.uuid)]
        if not named:
            numbers = ", ".join(map(str, sorted(device.smi_index for device in devices)))
            raise SessionFailed(
                f"This machine has no GPU {entry}.", f"Give --devices some of these: {numbers}."
            )
        places += named
    # With two of them set, HIP would apply the second to what the first leaves.
    for name in visibility.VARIABLES:
        environ.pop(name, None)
    environ[visibility.ROCR] = ",".join(map(str, places))
