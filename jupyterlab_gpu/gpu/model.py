"""Three things that are easily confused: a GPU may be reachable, assigned, or usable by CUDA."""

from typing import List, NamedTuple, Optional


class Slice(NamedTuple):
    profile: Optional[str]
    card_uuid: Optional[str]
    gpu_instance: Optional[int]
    compute_instance: Optional[int]


class Device(NamedTuple):
    """A card or a MIG slice. Of a lost one, NVML knows only the number."""

    smi_index: Optional[int]  # its card's; None if NVML does not know it
    uuid: Optional[str]
    name: Optional[str]
    mig: Optional[Slice] = None
    partitioned: bool = False  # a card in MIG mode, of which only slices can be used
    lost: bool = False


class Inventory(NamedTuple):
    """What NVML can reach, in nvidia-smi's order, or the code with which it failed to start."""

    devices: List[Device]
    driver: Optional[str] = None
    cuda: Optional[str] = None  # the newest that the driver supports
    error: Optional[int] = None


class CudaDevice(NamedTuple):
    uuid: str  # without its GPU- or MIG-
    name: Optional[str]


class CudaView(NamedTuple):
    """What a new process would see, in CUDA's order, or the name of the error that it met."""

    devices: List[CudaDevice]
    error: Optional[str] = None


class Problem(NamedTuple):
    cause: str
    advice: str


class Assigned(NamedTuple):
    cuda_index: Optional[int]  # None if CUDA does not show it
    device: Device


class Assignment(NamedTuple):
    gpus: List[Assigned]
    inferred: bool = False  # from CUDA_VISIBLE_DEVICES, because the driver could not be asked
    problem: Optional[Problem] = None
