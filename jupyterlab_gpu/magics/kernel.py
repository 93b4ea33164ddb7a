"""The job's GPUs as this kernel sees them, which may not be as the job was given them."""

import atexit
import contextlib
import json
import os
import sys
import threading
from typing import Any, Dict, List, NamedTuple, Optional, Tuple

from .. import proc
from ..gpu.holders import total, without_lineage
from ..gpu.nvidia import libcuda
from ..gpu.reader import GpuReader, has_answered
from ..gpu.report import Report
from ..node.allocation import Allocation

VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER")
PATIENCE_SECONDS = 20

Gpu = Dict[str, Any]
Values = Tuple[Optional[str], ...]  # of VARIABLES


class Seen(NamedTuple):
    uuid: Optional[str]  # without its GPU- or MIG-
    name: Optional[str]


class Kernel:
    def __init__(self) -> None:
        self.job_values = _job_values()
        self._reader = GpuReader(_environ_with(self.job_values))
        self._reading = threading.Lock()
        self._would_see: Dict[Values, List[Seen]] = {}
        self._thread, self._current_device = threading.current_thread(), 0
        self._allocation: Optional[Allocation] = None
        atexit.register(self._reader.close)

    def assigned(self, patience: float = PATIENCE_SECONDS) -> Report:
        """The job's GPUs in the job's numbering, each with this kernel's memory on it."""
        with self._reading:
            report = self._reader.read(patience)
        return dict(report, gpus=[_with_share(gpu) for gpu in report["gpus"]])

    def status(self, patience: float = PATIENCE_SECONDS) -> Report:
        """The same in this kernel's numbering, with what is amiss."""
        report = self.assigned(patience)
        asked, driver = self.would_see(report), libcuda.driver_if_started()
        # Once CUDA has started, only this process knows what it sees.
        seen = [Seen(*device) for device in driver.devices()] if driver else asked
        numbers = {device.uuid: number for number, device in enumerate(seen)}
        gpus = [dict(gpu, cuda_index=numbers.get(bare(gpu["uuid"]))) for gpu in report["gpus"]]
        gpus.sort(key=lambda gpu: len(seen) if gpu["cuda_index"] is None else gpu["cuda_index"])
        warnings = []
        if report["driver"] and (self.changed() or driver):
            warnings += _foreign(seen, report["gpus"]) or _foreign(asked, report["gpus"])
            if _uuids(seen) != _uuids(asked) and (self.changed() or report["gpus"]):
                warnings.append(TOO_LATE)
        if threading.current_thread() is self._thread:
            self.note_current_device()
        current = self._current_device if seen else None
        return dict(report, gpus=gpus, current_device=current, warnings=warnings)

    def job(self) -> Optional[Dict[str, Any]]:
        """One allocation serves every call, as it asks the scheduler only now and then."""
        server = int(os.environ.get("JPY_PARENT_PID") or os.getpid())
        self._allocation = self._allocation or Allocation(os.environ, server)
        return self._allocation.describe()

    def note_current_device(self) -> None:
        """Each thread has its own, and the one that runs cells is the one that counts."""
        self._current_device = _current_device(libcuda.driver_if_started())

    def changed(self) -> bool:
        return _values() != self.job_values

    def would_see(self, assigned: Report) -> List[Seen]:
        """What CUDA would show if it started now."""
        if not self.changed():
            return _usable(assigned)
        if _values() in self._would_see:
            return self._would_see[_values()]
        with contextlib.closing(GpuReader(dict(os.environ))) as reader:
            report = reader.read(PATIENCE_SECONDS)
        if has_answered(report):
            self._would_see[_values()] = _usable(report)
        return _usable(report)


TOO_LATE = (
    "CUDA_VISIBLE_DEVICES was changed after CUDA had started, so the change does not count. "
    "Restart the kernel, and choose in its first cell."
)


def bare(uuid: Optional[str]) -> Optional[str]:
    return uuid and uuid[4:]


def _usable(report: Report) -> List[Seen]:
    gpus = [gpu for gpu in report["gpus"] if gpu["cuda_index"] is not None]
    return [Seen(bare(gpu["uuid"]), gpu["name"]) for gpu in gpus]


def _uuids(devices: List[Seen]) -> List[Optional[str]]:
    return [device.uuid for device in devices]


def _foreign(seen: List[Seen], assigned: List[Gpu]) -> List[str]:
    ours = {bare(gpu["uuid"]) for gpu in assigned}
    return [
        f"CUDA_VISIBLE_DEVICES gave cuda:{number} to a card ({device.name}) that is not one of the "
        "job's GPUs, and may be someone else's. Choose with %gpuselect instead."
        for number, device in enumerate(seen)
        if device.uuid not in ours
    ]


def _with_share(gpu: Gpu) -> Gpu:
    holders = gpu["holders"]
    if holders is None:
        return dict(gpu, kernel_memory=None)
    ours = [each["memory"] for each in holders if os.getpid() in each.get("lineage", ())]
    unsure = any(each["kind"] == "unknown" for each in holders)
    public = list(map(without_lineage, holders))
    return dict(gpu, holders=public, kernel_memory=total(ours) if ours or unsure else 0)


def _current_device(driver: Optional[libcuda.Driver]) -> int:
    # torch notes a choice of device without telling the driver until it must.
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and cuda.is_initialized():
        return int(cuda.current_device())
    return (driver.current_device() if driver else None) or 0


def _values() -> Values:
    return tuple(map(os.environ.get, VARIABLES))


def _job_values() -> Values:
    """As a gpunb session's server had them, or else as this process began with them."""
    if "GPUNB_JOB_DEVICES" in os.environ:
        return tuple(map(json.loads(os.environ["GPUNB_JOB_DEVICES"]).get, VARIABLES))
    entries = (entry.partition("=") for entry in proc.read("/proc/self/environ").split("\0"))
    first = {name: value for name, equals, value in entries if equals}
    # A renamed process has overwritten that copy, and so has no PATH in it.
    return tuple(map(first.get, VARIABLES)) if "PATH" in first else _values()


def _environ_with(values: Values) -> Dict[str, str]:
    environ = dict(os.environ, **dict(zip(VARIABLES, values)))
    return {name: value for name, value in environ.items() if value is not None}
