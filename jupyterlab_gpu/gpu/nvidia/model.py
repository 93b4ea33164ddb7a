"""What NVIDIA's two libraries say about the GPUs.

Three lists are easily confused: the GPUs that NVML can reach (`Inventory`), those that CUDA lets a
process use (`CudaView`), and those that are the job's, which assignment.py works out from both.
"""

from typing import List, NamedTuple, Optional


class MigSlice(NamedTuple):
    """Which part of a card a Multi-Instance GPU (MIG) slice is."""

    profile: Optional[str]
    card_uuid: Optional[str]
    gpu_instance: Optional[int]
    compute_instance: Optional[int]


class Device(NamedTuple):
    """A card or a MIG slice, as NVML lists it. Of a failed card, NVML knows only the number."""

    smi_index: Optional[int]  # its card's; None if NVML does not know it
    uuid: Optional[str]
    name: Optional[str]
    mig: Optional[MigSlice] = None
    partitioned: bool = False  # a card in MIG mode, of which only slices can be used
    error: Optional[int] = None  # NVML's code, if it could not open the card
    compute_mode: Optional[int] = None  # NVML's code for how many processes may use it at once


class Inventory(NamedTuple):
    """The devices that NVML can reach, in nvidia-smi's order, or its error code from starting."""

    devices: List[Device]
    driver: Optional[str] = None
    cuda: Optional[str] = None  # the newest that the driver supports
    error: Optional[int] = None
    library: Optional[str] = None  # the file that NVML was loaded from


class CudaDevice(NamedTuple):
    """A card or a MIG slice, as CUDA lists it."""

    uuid: str  # without its GPU- or MIG-
    name: Optional[str]


class CudaView(NamedTuple):
    """The devices that CUDA shows a new process, in its order, or the name of its error."""

    devices: List[CudaDevice]
    error: Optional[str] = None
    code: Optional[int] = None  # the error's, if libcuda gave it
    library: Optional[str] = None  # the file that libcuda was loaded from
