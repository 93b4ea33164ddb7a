"""The `Vendor` interface, implemented with the amdgpu driver's files."""

import platform
from typing import List, Mapping, Optional

from ..model import GpuIdentity, JobGpus, Reading
from ..vendor import Vendor
from . import readings, sysfs
from .assignment import NOT_STARTED, assign
from .topology import Device


class Amd(Vendor):
    """Reads the topology once for the job's GPUs, and each card's files for each reading."""

    name = "amd"
    compute_library = "libhsa-runtime64"

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._root = sysfs.root_of(environ)
        self._shown, self._hidden, self._problem = assign(environ)

    def job_gpus(self) -> JobGpus:
        gpus = [self._identity(number, device) for number, device in enumerate(self._shown)]
        gpus += [self._identity(None, device) for device in self._hidden]
        return JobGpus(
            gpus,
            self._problem,
            inferred=False,
            shared=False,
            driver=self._driver_version(),
            cuda=None,
            may_recover=self._problem == NOT_STARTED,
        )

    def read(self) -> List[Reading]:
        return [readings.read(self._root, device) for device in self._shown + self._hidden]

    def _identity(self, number: Optional[int], device: Device) -> GpuIdentity:
        name = readings.name(self._root, device)
        return GpuIdentity(number, device.uuid, name, device.smi_index, mig_profile=None)

    def _driver_version(self) -> Optional[str]:
        """The driver's version. The one that comes with Linux has none but the kernel's."""
        module = self._root / "sys/module/amdgpu"
        if not sysfs.entries(module):
            return None
        return sysfs.text(module / "version") or platform.release()
