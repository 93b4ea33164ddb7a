"""Gives a session on a plain server the cards that --devices or --gpus chose."""

from typing import MutableMapping

from ..gpu import detect
from ..gpu.amd import sysfs, topology, visibility
from .exceptions import SessionFailed


def choose_cards(chosen: str, environ: MutableMapping[str, str]) -> None:
    """On an AMD machine, sets ROCm's variable to the `chosen` cards.

    They are amd-smi's numbers, and ROCm counts in another order. For NVIDIA's cards, the job's
    script has set CUDA_VISIBLE_DEVICES already.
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
