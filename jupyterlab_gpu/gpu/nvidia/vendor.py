"""The `Vendor` interface, implemented with libcuda and NVML."""

from typing import List, Mapping, Optional

from ..model import GpuIdentity, JobGpus, Problem, Reading
from ..report import Gpu
from ..vendor import Vendor
from . import cuda_probe, diagnosis
from .assignment import AssignedDevice, assign
from .nvml import Nvml

_NVML = Nvml()  # the library has one state for the whole process


class Nvidia(Vendor):
    """Asks CUDA once for the job's GPUs, and NVML for each reading."""

    name = "nvidia"
    compute_library = "libcuda"

    def __init__(self, environ: Mapping[str, str]) -> None:
        view = cuda_probe.ask()
        self._inventory = _NVML.start()
        self._assignment = assign(environ, view, self._inventory)
        # The Multi-Process Service gives each of its clients a share of a card.
        self._under_mps = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE" in environ

    def job_gpus(self) -> JobGpus:
        return JobGpus(
            gpus=list(map(_identity, self._assignment.gpus)),
            problem=self._assignment.problem,
            inferred=self._assignment.inferred,
            shared=self._under_mps,
            driver=self._inventory.driver,
            cuda=self._inventory.cuda,
            may_recover=self._assignment.may_recover,
        )

    def read(self) -> List[Reading]:
        return [_NVML.read(gpu.device) for gpu in self._assignment.gpus]

    def taken_by_others(self, gpus: List[Gpu]) -> Optional[Problem]:
        devices = [gpu.device for gpu in self._assignment.gpus]
        problems = [
            diagnosis.taken_by_others(gpu, device.compute_mode, _NVML.runs_mps(device))
            for gpu, device in zip(gpus, devices)
        ]
        return problems[0] if problems and all(problems) else None


def _identity(gpu: AssignedDevice) -> GpuIdentity:
    device = gpu.device
    profile = (device.mig.profile or "unknown") if device.mig else None
    return GpuIdentity(gpu.cuda_index, device.uuid, device.name, device.smi_index, profile)
