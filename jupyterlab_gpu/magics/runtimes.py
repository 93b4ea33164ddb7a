"""What differs in a kernel between CUDA and HIP, its counterpart on AMD's GPUs."""

import abc
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Tuple

from ..gpu import detect
from ..gpu.amd import libhip, sysfs, topology, visibility
from ..gpu.model import bare_uuid
from ..gpu.nvidia import libcuda
from ..gpu.report import Gpu

Variables = Dict[str, Optional[str]]  # None for one that is not set


class VisibleDevice(NamedTuple):
    """A GPU that the runtime shows. Its place in a list of them is the N of cuda:N."""

    uuid: Optional[str]  # without its GPU- or MIG-
    name: Optional[str]


Expected = Callable[[], List[VisibleDevice]]


class Runtime(abc.ABC):
    """The library through which frameworks use the GPUs. Nothing here loads or starts it."""

    name: str
    #: The vendor's tool, in which `smi_index` is a GPU's number.
    smi: str
    #: The variables that choose and order its GPUs. It reads them once, as it starts.
    variables: Tuple[str, ...]

    @abc.abstractmethod
    def devices_if_started(self, expected: Expected) -> Optional[List[VisibleDevice]]:
        """The GPUs that it shows this process, or `expected()` if it has started and cannot say."""

    @abc.abstractmethod
    def current_device(self) -> int:
        """The number of this thread's device."""

    @abc.abstractmethod
    def variables_for(self, numbers: List[int], gpus: List[Gpu], job: Variables) -> Variables:
        """Values that show just these numbers of the job's `gpus`. `job` has the job's values."""

    @abc.abstractmethod
    def variable_to_blame(self, now: Variables, job: Variables) -> str:
        """The variable to name when the kernel's GPUs are not what they should be."""


class Cuda(Runtime):
    name = "CUDA"
    smi = "nvidia-smi"
    variables = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")

    def devices_if_started(self, expected: Expected) -> Optional[List[VisibleDevice]]:
        driver = libcuda.driver_if_started()
        return [VisibleDevice(*device) for device in driver.devices()] if driver else None

    def current_device(self) -> int:
        driver = libcuda.driver_if_started()
        return (driver.current_device() if driver else None) or 0

    def variables_for(self, numbers: List[int], gpus: List[Gpu], job: Variables) -> Variables:
        # The job's own entry where that will do, because some libraries cannot read a UUID.
        visible = job["CUDA_VISIBLE_DEVICES"]
        own = list(map(str, range(len(gpus)))) if visible is None else visible.split(",")
        entries = [gpus[n]["uuid"] if gpus[n]["mig_profile"] else own[n].strip() for n in numbers]
        return dict(job, CUDA_VISIBLE_DEVICES=",".join(entries))

    def variable_to_blame(self, now: Variables, job: Variables) -> str:
        return "CUDA_VISIBLE_DEVICES"


class Hip(Runtime):
    name = "HIP"
    smi = "amd-smi"
    variables = visibility.VARIABLES

    def __init__(self, job_environ: Mapping[str, str]) -> None:
        self._job_environ = job_environ
        self._root = sysfs.root_of(job_environ)

    def devices_if_started(self, expected: Expected) -> Optional[List[VisibleDevice]]:
        hip = libhip.if_started(self._root)
        if not hip:
            return None
        devices = hip.devices()
        if devices is None:
            return expected()
        return [VisibleDevice(bare_uuid(device.uuid), device.architecture) for device in devices]

    def current_device(self) -> int:
        hip = libhip.if_started(self._root)
        return hip.current_device() if hip else 0

    def variables_for(self, numbers: List[int], gpus: List[Gpu], job: Variables) -> Variables:
        """Leaves ROCr's variable as the job's, and sets HIP's, which counts within it."""
        left = visibility.after_rocr(self._job_environ, topology.read(self._root).devices)
        places = {device.uuid: str(place) for place, device in enumerate(left)}
        value = ",".join(places.get(gpus[number]["uuid"], "-1") for number in numbers)
        # HIP now ignores CUDA's, but libraries that read both insist that they agree.
        alike = None if job[visibility.CUDA] is None else value
        return {**job, visibility.HIP: value, visibility.CUDA: alike}

    def variable_to_blame(self, now: Variables, job: Variables) -> str:
        return next((name for name in self.variables if now[name] != job[name]), visibility.HIP)


EVERY_VARIABLE = tuple(sorted({*Cuda.variables, *Hip.variables}))


def find_runtime(job_environ: Mapping[str, str]) -> Runtime:
    return Hip(job_environ) if detect.is_amd(job_environ) else Cuda()
