"""Lists and reads the GPUs with NVML, the library behind nvidia-smi, through pynvml.

Each call is guarded on its own, so one that fails blanks only its own reading. Any of them may
hang, so only a child process imports this module.
"""

import re
import threading
import time
import traceback
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

import pynvml

from ... import proc
from ..child import log_to_stderr
from ..model import MemoryByPid, Reading
from . import codes, diagnosis
from .loaded_from import loaded_from
from .model import Device, Inventory, MigSlice

# The bits that say why a card is slowed down, with our name for each.
# The power cap (0x4), idleness (0x1) and clock settings (0x2) are normal.
_THROTTLE_REASONS = ((0x20 | 0x40, "heat"), (0x80, "power-supply"), (0x8, "hardware"))
_LARGEST_RESERVE = 2**30
_MPS_SERVER = "nvidia-cuda-mps\n"  # its /proc/PID/comm, which Linux cuts short
# How long an answer is kept that is slow to get and to change. The magics sample every 10 ms.
_HEALTH_SECONDS, _PROCESS_UTILIZATION_SECONDS = 5.0, 0.5
# The driver samples each process between once and six times a second.
_SAMPLE_WINDOW_SECONDS = 1.5
# Besides the driver's errors: pynvml has another class for an old driver, and an old pynvml lacks
# some functions and arguments.
_EXPECTED_ERRORS = (
    getattr(pynvml, "NVMLLibraryMismatchError", pynvml.NVMLError),
    AttributeError,
    TypeError,
)

_failures_logged: Set[str] = set()  # by function, as the same call is made for every sample


class Nvml:
    """NVML in this process. One thread may `start` it afresh while another goes on reading."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = False
        self._inventory = Inventory([])
        self._handles: Dict[object, Tuple[Any, Any]] = {}  # a device's own, and its card's
        self._cache: Dict[object, Tuple[float, Any]] = {}  # each with when it expires
        self._under_mps: Dict[Device, bool] = {}

    def start(self) -> Inventory:
        """Starts NVML, and lists the devices that it can reach."""
        with self._lock:
            if self._started:  # or else it would only count a second user, and look for nothing
                _call("nvmlShutdown")
            self._started, self._handles, self._cache = False, {}, {}
            found = self._list_devices()
            library = loaded_from(pynvml.nvmlLib, "nvmlInitWithFlags")
            self._inventory = found._replace(library=library)
            return self._inventory

    def read(self, device: Device) -> Reading:
        """Measures a device, which an earlier `start` may have listed."""
        with self._lock:
            if _identity(device) in self._handles:
                return self._measure(device, *self._handles[_identity(device)])
            if device.smi_index is None and not device.error:  # only CUDA has ever listed it
                return Reading()
            errors = {card.smi_index: card.error for card in self._inventory.devices}
            error = self._inventory.error or errors.get(device.smi_index) or device.error
            return _failed(device, error or codes.Nvml.GPU_IS_LOST)

    def runs_mps(self, device: Device) -> bool:
        """Whether the Multi-Process Service was on the device when it was last read."""
        return self._under_mps.get(device, False)

    def _measure(self, device: Device, own: Any, card: Any) -> Reading:
        """Reads a device by its `own` handle, and its sensors by its card's.

        A slice has no utilisation.
        """
        rates, rates_error = (
            (None, None) if device.mig else _attempt("nvmlDeviceGetUtilizationRates", own)
        )
        memory = _call("nvmlDeviceGetMemoryInfo", own, getattr(pynvml, "nvmlMemory_v2", None))
        reserve_at_most, error = 0, None
        if memory is None:  # the first version counts the driver's own reserve as used
            memory, error = _attempt("nvmlDeviceGetMemoryInfo", own)
            reserve_at_most = _LARGEST_RESERVE
        unified = error == codes.Nvml.NOT_SUPPORTED
        # One call may fail on a sound card, as under WSL, unless its error says otherwise.
        if error and not unified and rates is None:
            return _failed(device, error)
        if rates_error in (codes.Nvml.GPU_IS_LOST, codes.Nvml.RESET_REQUIRED):
            return _failed(device, rates_error)
        utilization = rates and rates.gpu
        compute, graphics = self._compute_processes(device, own), _processes(own, "Graphics")
        errors = self._cached(device, _HEALTH_SECONDS, _uncorrectable_errors, card)
        pids, by_pid = [*(compute or ()), *(graphics or ())], None
        if pids and not self.runs_mps(device):  # whose server is credited with all of the work
            by_pid = self._cached(
                device,
                _PROCESS_UTILIZATION_SECONDS,
                _utilization_by_pid,
                own,
                pids,
                bool(utilization),
            )
        return Reading(
            memory_used=memory and memory.used,
            memory_total=memory and memory.total,
            reserve_at_most=reserve_at_most,
            system_memory=proc.system_memory() if unified else None,
            utilization=utilization,
            temperature=_temperature(card),
            power=_watts(_call("nvmlDeviceGetPowerUsage", card)),
            power_limit=_watts(_call("nvmlDeviceGetEnforcedPowerLimit", card)),
            clock=_call("nvmlDeviceGetClockInfo", card, pynvml.NVML_CLOCK_SM),
            clock_max=self._cached(device, _HEALTH_SECONDS, _highest_clock, card),
            throttled=_throttle_reasons(card),
            compute_processes=compute,
            graphics_processes=graphics,
            utilization_by_pid=by_pid,
            fault=diagnosis.memory_errors(device, errors) if errors else None,
        )

    def _compute_processes(self, device: Device, handle: Any) -> Optional[MemoryByPid]:
        """The compute processes, with the Multi-Process Service's clients but not its server.

        The server holds a little of its own. Before Volta it also holds its clients' memory and
        hides them, and then that memory is rightly left unattributed.
        """
        listed, clients = _processes(handle, "Compute"), _processes(handle, "MPSCompute") or {}
        servers = [pid for pid in listed or () if proc.read(f"/proc/{pid}/comm") == _MPS_SERVER]
        self._under_mps[device] = bool(servers or clients)
        if listed is None:
            return None
        return {pid: size for pid, size in {**listed, **clients}.items() if pid not in servers}

    def _cached(
        self, device: Device, seconds: float, ask: Callable[..., Any], *arguments: object
    ) -> Any:
        """What `ask` answers for the device, or has answered in the last `seconds`."""
        expires, answer = self._cache.get((device, ask), (0.0, None))
        if time.monotonic() >= expires:
            answer = ask(*arguments)
            self._cache[device, ask] = (time.monotonic() + seconds, answer)
        return answer

    def _list_devices(self) -> Inventory:
        try:
            pynvml.nvmlInit()
            self._started = True
            count = pynvml.nvmlDeviceGetCount()
        except pynvml.NVMLError as error:
            return Inventory([], error=error.value)
        devices = [device for index in range(count) for device in self._devices_of_card(index)]
        code = _call("nvmlSystemGetCudaDriverVersion")
        cuda = code and f"{code // 1000}.{code % 1000 // 10}"
        return Inventory(devices, _call_for_text("nvmlSystemGetDriverVersion"), cuda)

    def _devices_of_card(self, index: int) -> List[Device]:
        """The card with this number, then its MIG slices. Keeps their handles for `read`."""
        try:
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        except pynvml.NVMLError as error:
            # CUDA does not count a card that this job may not open.
            forbidden = error.value == codes.Nvml.NO_PERMISSION
            return [] if forbidden else [Device(index, None, None, error=error.value)]
        mode = _call("nvmlDeviceGetMigMode", handle)
        card = _describe(index, handle)._replace(partitioned=bool(mode and mode[0]))
        found = {card: (handle, handle)}
        slots = card.partitioned and _call("nvmlDeviceGetMaxMigDeviceCount", handle)
        for slot in range(slots or 0):
            part = _call("nvmlDeviceGetMigDeviceHandleByIndex", handle, slot)
            if part is not None:
                found[_describe_slice(card, _describe(index, part), part)] = (part, handle)
        self._handles.update({_identity(device): pair for device, pair in found.items()})
        return list(found)


def _describe(index: int, handle: Any) -> Device:
    return Device(
        index,
        _call_for_text("nvmlDeviceGetUUID", handle),
        _call_for_text("nvmlDeviceGetName", handle),
        compute_mode=_call("nvmlDeviceGetComputeMode", handle),
    )


def _describe_slice(card: Device, part: Device, handle: Any) -> Device:
    profile = re.search(r"\bMIG (\S+)", part.name or "")
    instances = (_call(f"nvmlDeviceGet{kind}InstanceId", handle) for kind in ("Gpu", "Compute"))
    mig = MigSlice(profile.group(1) if profile else None, card.uuid, *instances)
    return part._replace(name=part.name or card.name, mig=mig)


def _identity(device: Device) -> Tuple[Optional[int], Optional[str]]:
    return device.smi_index, device.uuid


def _failed(device: Device, code: int) -> Reading:
    return Reading(lost=code in codes.LOST, fault=diagnosis.card_failure(device, code))


def _temperature(card: Any) -> Optional[int]:
    # The older call goes in CUDA 14.
    celsius: Optional[int] = _get_newer_or_older(
        card, "TemperatureV", "Temperature", pynvml.NVML_TEMPERATURE_GPU
    )
    return celsius


def _highest_clock(card: Any) -> Optional[int]:
    megahertz: Optional[int] = _call("nvmlDeviceGetMaxClockInfo", card, pynvml.NVML_CLOCK_SM)
    return megahertz


def _uncorrectable_errors(card: Any) -> Optional[int]:
    """Counts ECC errors since the driver was loaded. Earlier ones are in retired memory."""
    kind = (pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED, pynvml.NVML_VOLATILE_ECC)
    count: Optional[int] = _call("nvmlDeviceGetTotalEccErrors", card, *kind)
    return count


def _utilization_by_pid(handle: Any, pids: List[int], busy: bool) -> Optional[Dict[int, int]]:
    """Each process's latest sample. The driver has none of a process that has done no work."""
    since = int((time.time() - _SAMPLE_WINDOW_SECONDS) * 1e6)
    samples, error = _attempt("nvmlDeviceGetProcessUtilization", handle, since)
    if samples is None and error != codes.Nvml.NOT_FOUND:
        return None
    # Some drivers fill the rest of their buffer with zeros or rubbish.
    valid = [sample for sample in samples or () if sample.pid in pids and sample.smUtil <= 100]
    if busy and not valid:
        return None
    valid.sort(key=lambda sample: int(sample.timeStamp))
    return {**dict.fromkeys(pids, 0), **{sample.pid: sample.smUtil for sample in valid}}


def _throttle_reasons(card: Any) -> Optional[List[str]]:
    bits = _get_newer_or_older(card, "CurrentClocksEventReasons", "CurrentClocksThrottleReasons")
    if bits is None:
        return None
    reasons = [reason for mask, reason in _THROTTLE_REASONS if bits & mask]
    # The driver sets the general bit, 0x8, beside 0x40 and 0x80, which say more.
    return [reason for reason in reasons if reason != "hardware"] or reasons


def _processes(handle: Any, kind: str) -> Optional[MemoryByPid]:
    # pynvml's unversioned call is _v3, which the K40's last driver does not have.
    found = _get_newer_or_older(handle, f"{kind}RunningProcesses_v3", f"{kind}RunningProcesses_v2")
    return None if found is None else {process.pid: process.usedGpuMemory for process in found}


def _watts(milliwatts: Optional[int]) -> Optional[float]:
    return None if milliwatts is None else round(milliwatts / 1000, 1)


def _get_newer_or_older(handle: Any, newer: str, older: str, *arguments: object) -> Any:
    """Calls nvmlDeviceGet<newer>, or nvmlDeviceGet<older> if that fails."""
    answer = _call(f"nvmlDeviceGet{newer}", handle, *arguments)
    return _call(f"nvmlDeviceGet{older}", handle, *arguments) if answer is None else answer


def _call_for_text(function: str, *arguments: object) -> Optional[str]:
    try:
        return str(getattr(pynvml, function)(*arguments))
    except UnicodeDecodeError as error:  # seen under WSL
        return error.object.decode(errors="replace")
    except pynvml.NVMLError:
        return None


def _call(function: str, *arguments: object) -> Any:
    """The result of a pynvml function, or None if it fails."""
    return _attempt(function, *arguments)[0]


def _attempt(function: str, *arguments: object) -> Tuple[Any, Optional[int]]:
    """A pynvml function's result, or None and any code from NVML. Logs an unexpected error once."""
    try:
        return getattr(pynvml, function)(*arguments), None
    except pynvml.NVMLError as error:
        return None, error.value
    except _EXPECTED_ERRORS:
        return None, None
    except Exception:
        if function not in _failures_logged:
            _failures_logged.add(function)
            log_to_stderr(f"{function} failed, so its reading is blank.\n{traceback.format_exc()}")
        return None, None
