"""The `Vendor` interface, implemented with libcuda and NVML."""

from typing import List, Mapping

from ..model import GpuIdentity, JobGpus, Reading
from ..vendor import Vendor
from . import cuda_probe
from .assignment import AssignedDevice, assign
from .nvml import Nvml


class Nvidia(Vendor):
    """Asks CUDA once for the job's GPUs, and NVML for each reading."""

    name = "nvidia"
    compute_library = "libcuda"

    def __init__(self, environ: Mapping[str, str]) -> None:
        view = cuda_probe.ask()
        self._nvml = Nvml()
        self._assignment = assign(environ, view, self._nvml.inventory)
        # The Multi-Process Service gives each of its clients a share of a card.
        self._under_mps = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE" in environ

    def job_gpus(self) -> JobGpus:
        return JobGpus(
            gpus=list(map(_identity, self._assignment.gpus)),
            problem=self._assignment.problem,
            inferred=self._assignment.inferred,
            shared=self._under_mps,
            driver=self._nvml.inventory.driver,
            cuda=self._nvml.inventory.cuda,
        )

    def read(self) -> List[Reading]:
        return [self._nvml.read(gpu.device, self._under_mps) for gpu in self._assignment.gpus]


def _identity(gpu: AssignedDevice) -> GpuIdentity:
    device = gpu.device
    profile = (device.mig.profile or "unknown") if device.mig else None
    return GpuIdentity(gpu.cuda_index, device.uuid, device.name, device.smi_index, profile)
