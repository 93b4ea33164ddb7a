"""The job's GPUs as this kernel sees them.

That can differ from what the job was given, as the user's code may change CUDA_VISIBLE_DEVICES.
"""

import atexit
import contextlib
import json
import os
import sys
import threading
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .. import proc
from ..gpu.nvidia import libcuda
from ..gpu.reader import GpuReader, has_answered
from ..gpu.report import Gpu, Report
from ..job.allocation import Allocation
from ..record.variables import JOB_DEVICES
from .kernel_share import with_kernel_memory

CUDA_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
TIMEOUT_SECONDS = 20

VariableValues = Tuple[Optional[str], ...]  # of CUDA_VARIABLES


class VisibleDevice(NamedTuple):
    """A GPU that CUDA shows. Its place in a list of them is its CUDA number."""

    uuid: Optional[str]  # without its GPU- or MIG-
    name: Optional[str]


class KernelGpus:
    """Reads the job's GPUs for the magics, through a sampler of this kernel's own."""

    def __init__(self) -> None:
        self.job_variables = _job_variables()
        self._reader = GpuReader(_environ_with(self.job_variables))
        self._reader_lock = threading.Lock()
        self._visible_by_variables: Dict[VariableValues, List[VisibleDevice]] = {}
        self._cell_thread, self._current_device = threading.current_thread(), 0
        self._allocation: Optional[Allocation] = None
        atexit.register(self._reader.close)

    def job_report(self, timeout: float = TIMEOUT_SECONDS) -> Report:
        """The job's GPUs in the job's numbering, each with this kernel's memory on it."""
        with self._reader_lock:
            report = self._reader.read(timeout)
        return dict(report, gpus=[with_kernel_memory(gpu) for gpu in report["gpus"]])

    def status(self, timeout: float = TIMEOUT_SECONDS) -> Report:
        """The job's GPUs in this kernel's numbering, with its `current_device` and `warnings`."""
        report = self.job_report(timeout)
        requested, driver = self._visible_if_started_now(report), libcuda.driver_if_started()
        # Once CUDA has started, only this process knows what it sees.
        seen = [VisibleDevice(*device) for device in driver.devices()] if driver else requested
        numbers = {device.uuid: number for number, device in enumerate(seen)}
        gpus = [dict(gpu, cuda_index=numbers.get(bare_uuid(gpu["uuid"]))) for gpu in report["gpus"]]
        gpus.sort(key=lambda gpu: len(seen) if gpu["cuda_index"] is None else gpu["cuda_index"])
        ours, warnings = report["gpus"], []
        if report["driver"] and (self._variables_changed() or driver):
            warnings += _warn_of_foreign_gpus(seen, ours) or _warn_of_foreign_gpus(requested, ours)
            if _uuids(seen) != _uuids(requested) and (self._variables_changed() or ours):
                warnings.append(CHANGED_TOO_LATE)
        if threading.current_thread() is self._cell_thread:
            self.note_current_device()
        current = self._current_device if seen else None
        return dict(report, gpus=gpus, current_device=current, warnings=warnings)

    def job(self) -> Optional[Dict[str, Any]]:
        """The status JSON's `job`.

        One Allocation serves every call, so the scheduler is asked only now and then.
        """
        server = int(os.environ.get("JPY_PARENT_PID") or os.getpid())
        self._allocation = self._allocation or Allocation(os.environ, server)
        return self._allocation.describe()

    def note_current_device(self) -> None:
        """Remembers the current CUDA device. Call it from the thread that runs cells.

        Each thread has a current device of its own, and that thread's is the one to show.
        """
        self._current_device = _current_device(libcuda.driver_if_started())

    def _variables_changed(self) -> bool:
        return _current_variables() != self.job_variables

    def _visible_if_started_now(self, assigned: Report) -> List[VisibleDevice]:
        """The GPUs that CUDA would show if it started with the variables as they now are."""
        if not self._variables_changed():
            return _visible_devices(assigned)
        if _current_variables() in self._visible_by_variables:
            return self._visible_by_variables[_current_variables()]
        with contextlib.closing(GpuReader(dict(os.environ))) as reader:
            report = reader.read(TIMEOUT_SECONDS)
        if has_answered(report):
            self._visible_by_variables[_current_variables()] = _visible_devices(report)
        return _visible_devices(report)


CHANGED_TOO_LATE = (
    "CUDA_VISIBLE_DEVICES was changed after CUDA had started, so the change does not count. "
    "Restart the kernel, and choose in its first cell."
)


def bare_uuid(uuid: Optional[str]) -> Optional[str]:
    """The UUID without its GPU- or MIG-, as CUDA gives it."""
    return uuid and uuid[4:]


def _visible_devices(report: Report) -> List[VisibleDevice]:
    gpus = [gpu for gpu in report["gpus"] if gpu["cuda_index"] is not None]
    return [VisibleDevice(bare_uuid(gpu["uuid"]), gpu["name"]) for gpu in gpus]


def _uuids(devices: List[VisibleDevice]) -> List[Optional[str]]:
    return [device.uuid for device in devices]


def _warn_of_foreign_gpus(seen: List[VisibleDevice], assigned: List[Gpu]) -> List[str]:
    """A warning for each visible GPU that is not one of the job's."""
    ours = {bare_uuid(gpu["uuid"]) for gpu in assigned}
    return [
        f"CUDA_VISIBLE_DEVICES gave cuda:{number} to a card ({device.name}) that is not one of the "
        "job's GPUs, and may be someone else's. Choose with %gpuselect instead."
        for number, device in enumerate(seen)
        if device.uuid not in ours
    ]


def _current_device(driver: Optional[libcuda.Driver]) -> int:
    # torch notes a choice of device without telling the driver until it must.
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and cuda.is_initialized():
        return int(cuda.current_device())
    return (driver.current_device() if driver else None) or 0


def _current_variables() -> VariableValues:
    return tuple(map(os.environ.get, CUDA_VARIABLES))


def _job_variables() -> VariableValues:
    """The CUDA variables as the job set them, before any change by the user's code.

    A gpunb session passes on its server's. Elsewhere they are those that this process began with.
    """
    if JOB_DEVICES in os.environ:
        return tuple(map(json.loads(os.environ[JOB_DEVICES]).get, CUDA_VARIABLES))
    entries = (entry.partition("=") for entry in proc.read("/proc/self/environ").split("\0"))
    first = {name: value for name, equals, value in entries if equals}
    # A renamed process has overwritten that copy, and so has no PATH in it.
    return tuple(map(first.get, CUDA_VARIABLES)) if "PATH" in first else _current_variables()


def _environ_with(values: VariableValues) -> Dict[str, str]:
    environ = dict(os.environ, **dict(zip(CUDA_VARIABLES, values)))
    return {name: value for name, value in environ.items() if value is not None}
