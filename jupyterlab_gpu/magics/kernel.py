"""The job's GPUs as this kernel sees them.

That can differ from what the job was given, as the user's code may change CUDA_VISIBLE_DEVICES
or its like.
"""

import atexit
import contextlib
import json
import os
import sys
import threading
from typing import Any, Dict, Iterable, List, Optional, Tuple

from .. import proc
from ..gpu.model import bare_uuid
from ..gpu.reader import GpuReader, has_answered
from ..gpu.report import Gpu, Report
from ..job.allocation import Allocation
from ..record.variables import JOB_DEVICES
from .kernel_share import with_kernel_memory
from .runtimes import EVERY_VARIABLE, Variables, VisibleDevice, find_runtime

TIMEOUT_SECONDS = 20

_TOO_LATE = (
    "{} was changed after {} had started, so the change does not count. "
    "Restart the kernel, and choose in its first cell."
)
CHANGED_TOO_LATE = _TOO_LATE.format("CUDA_VISIBLE_DEVICES", "CUDA")


class KernelGpus:
    """Reads the job's GPUs for the magics, through a sampler of this kernel's own."""

    def __init__(self) -> None:
        self._at_start = _job_variables()
        job_environ = _environ_with(self._at_start)
        self.runtime = find_runtime(job_environ)
        self.job_variables = {name: self._at_start[name] for name in self.runtime.variables}
        self._reader = GpuReader(job_environ)
        self._reader_lock = threading.Lock()
        self._visible_by_values: Dict[Tuple[Optional[str], ...], List[VisibleDevice]] = {}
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
        requested = self._visible_if_started_now(report)
        # Once the runtime has started, only this process knows what it sees.
        started = self.runtime.devices_if_started(lambda: requested)
        seen = requested if started is None else started
        numbers = {device.uuid: number for number, device in enumerate(seen)}
        gpus = [dict(gpu, cuda_index=numbers.get(bare_uuid(gpu["uuid"]))) for gpu in report["gpus"]]
        gpus.sort(key=lambda gpu: len(seen) if gpu["cuda_index"] is None else gpu["cuda_index"])
        may_differ = report["driver"] and (self._variables_changed() or started is not None)
        warnings = self._warnings(seen, requested, report["gpus"]) if may_differ else []
        if threading.current_thread() is self._cell_thread:
            self.note_current_device()
        current = self._current_device if seen else None
        return dict(report, gpus=gpus, current_device=current, warnings=warnings)

    def devices_if_started(self, job_report: Report) -> Optional[List[VisibleDevice]]:
        """The GPUs that this kernel is fixed to, or None while it can still choose."""
        return self.runtime.devices_if_started(lambda: self._visible_if_started_now(job_report))

    def job(self) -> Optional[Dict[str, Any]]:
        """The status JSON's `job`.

        One Allocation serves every call, so the scheduler is asked only now and then.
        """
        server = int(os.environ.get("JPY_PARENT_PID") or os.getpid())
        self._allocation = self._allocation or Allocation(os.environ, server)
        return self._allocation.describe()

    def note_current_device(self) -> None:
        """Remembers the current device. Call it from the thread that runs cells.

        Each thread has a current device of its own, and that thread's is the one to show.
        """
        # torch notes a choice of device without telling the driver until it must.
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        source = cuda if cuda and cuda.is_initialized() else self.runtime
        self._current_device = int(source.current_device())

    def _variables_changed(self) -> bool:
        return _current_values(self.runtime.variables) != self.job_variables

    def _visible_if_started_now(self, job_report: Report) -> List[VisibleDevice]:
        """The GPUs that the runtime would show if it started with the variables as they now are."""
        if not self._variables_changed():
            return _visible_devices(job_report)
        now = _current_values(self.runtime.variables)
        values = tuple(now.values())
        if values in self._visible_by_values:
            return self._visible_by_values[values]
        with contextlib.closing(GpuReader(_environ_with({**self._at_start, **now}))) as reader:
            report = reader.read(TIMEOUT_SECONDS)
        if has_answered(report):
            self._visible_by_values[values] = _visible_devices(report)
        return _visible_devices(report)

    def _warnings(
        self, seen: List[VisibleDevice], requested: List[VisibleDevice], job_gpus: List[Gpu]
    ) -> List[str]:
        now = _current_values(self.runtime.variables)
        variable = self.runtime.variable_to_blame(now, self.job_variables)
        warnings = _foreign_gpus(variable, seen, job_gpus)
        warnings = warnings or _foreign_gpus(variable, requested, job_gpus)
        if _uuids(seen) != _uuids(requested) and (self._variables_changed() or job_gpus):
            warnings.append(_TOO_LATE.format(variable, self.runtime.name))
        return warnings


def _visible_devices(report: Report) -> List[VisibleDevice]:
    gpus = [gpu for gpu in report["gpus"] if gpu["cuda_index"] is not None]
    return [VisibleDevice(bare_uuid(gpu["uuid"]), gpu["name"]) for gpu in gpus]


def _uuids(devices: List[VisibleDevice]) -> List[Optional[str]]:
    return [device.uuid for device in devices]


def _foreign_gpus(variable: str, seen: List[VisibleDevice], job_gpus: List[Gpu]) -> List[str]:
    """A warning for each visible GPU that is not one of the job's."""
    ours = {bare_uuid(gpu["uuid"]) for gpu in job_gpus}
    return [
        f"{variable} gave cuda:{number} to a card{f' ({device.name})' if device.name else ''} that "
        "is not one of the job's GPUs, and may be someone else's. Choose with %gpuselect instead."
        for number, device in enumerate(seen)
        if device.uuid not in ours
    ]


def _current_values(names: Iterable[str]) -> Variables:
    return {name: os.environ.get(name) for name in names}


def _job_variables() -> Variables:
    """The variables that choose GPUs as the job set them, before any change by the user's code.

    A gpunb session passes on its server's, though one from an older release only CUDA's. The rest
    are those that this process began with.
    """
    first = proc.environ(os.getpid())
    # A renamed process has overwritten that copy, and so has no PATH in it.
    own = first if "PATH" in first else os.environ
    passed_on = json.loads(os.environ.get(JOB_DEVICES, "{}"))
    return {name: passed_on.get(name, own.get(name)) for name in EVERY_VARIABLE}


def _environ_with(variables: Variables) -> Dict[str, str]:
    environ = {**os.environ, **variables}
    return {name: value for name, value in environ.items() if value is not None}
