"""%gputime and %%gputime, which time code and wait for the GPU. timing/ has the parts."""

import contextlib
import string
import sys
from typing import Any, Dict, Iterator, List, Optional

from IPython.core.error import UsageError

from . import output
from .formatting import count
from .kernel import KernelGpus
from .timing import report
from .timing.measurement import Measurement
from .timing.options import Options, parse
from .timing.profile import Profile
from .timing.runs import Plan, Runs, calls
from .user_code import Cell, timing_loop

_MOST_PROFILED_CALLS = 20


def run(
    shell: Any, kernel: KernelGpus, line: str, cell: Optional[str], local_ns: Dict[str, Any]
) -> Any:
    __tracebackhide__ = True
    options = parse(line, cell)
    profile = Profile() if options.profile else None
    if options.plan is None:
        return _run_once(shell, kernel, options, profile)

    local_names = {
        name: value
        for name, value in ({} if local_ns is shell.user_ns else local_ns).items()
        if not (options.devices and name == "device")
    }
    entries: List[report.Entry] = []
    for device in _available_devices(options.devices, kernel) or [""]:
        measurement = Measurement(kernel, len(options.statements))
        with _device_variable(shell, device):
            loop = timing_loop(shell, options.set_up, options.statements, local_names)
            with contextlib.closing(_repeats(measurement, options.plan, profile)) as runs:
                loop(runs)
        entries += _entries(measurement, options.statements, device)
    _show(entries, options.plan.cold, profile)
    if not options.returns_result:
        return None
    if options.devices:
        return {entry.name: entry.result.timing for entry in entries}
    timings = [entry.result.timing for entry in entries]
    return timings if len(timings) > 1 else timings[0]


def _run_once(shell: Any, kernel: KernelGpus, options: Options, profile: Optional[Profile]) -> Any:
    __tracebackhide__ = True
    set_up, body = Cell(shell, options.set_up), Cell(shell, options.statements[0])
    set_up.run()
    measurement = Measurement(kernel, 1)
    with contextlib.closing(measurement.once(profile.recording(1) if profile else None)) as runs:
        for _ in runs:
            value = body.run()
    (entry,) = _entries(measurement, options.statements)
    _show([entry], False, profile)
    return entry.result.timing if options.returns_result else body.displayed_value(value)


def _repeats(measurement: Measurement, plan: Plan, profile: Optional[Profile]) -> Runs:
    """The timed runs, and then the profiled one: a profiler slows launches even once stopped."""
    yield from measurement.repeatedly(plan)
    if profile:
        number = min(measurement.results()[0].timing.loops, _MOST_PROFILED_CALLS)
        with profile.recording(number):
            yield calls(0, number)
            measurement.synchronizer.wait()


def _entries(
    measurement: Measurement, statements: List[str], device: str = ""
) -> List[report.Entry]:
    """A row for each statement. With --vs it has a letter and the code, and else the device."""
    names, codes = (string.ascii_uppercase, statements) if statements[1:] else ([device], [""])
    return [report.Entry(*row, measurement) for row in zip(names, codes, measurement.results())]


def _show(entries: List[report.Entry], cold: bool, profile: Optional[Profile]) -> None:
    profiled = profile.describe(entries[0].measurement.synchronizer) if profile else []
    output.show(report.describe(entries, cold) + profiled)


def _available_devices(devices: List[str], kernel: KernelGpus) -> List[str]:
    """The devices of --on, or only the CPU if no GPU can be used.

    This lets one notebook run on a laptop and on a cluster.
    """
    if set(devices) <= {"cpu"}:
        return devices
    torch, status = sys.modules.get("torch"), kernel.status()
    if status["current_device"] is None:
        obstacle = "This kernel has no GPU"
    elif torch and not torch.cuda.is_available():
        obstacle = "torch cannot use the GPU"
    else:
        _refuse_other_gpus(devices, [gpu["cuda_index"] for gpu in status["gpus"]])
        return devices
    print(f"{obstacle}, so only the CPU is timed. %gpuinfo --why says more.")
    return ["cpu"]


def _refuse_other_gpus(devices: List[str], numbers: List[Optional[int]]) -> None:
    ours = [f"cuda:{number}" for number in numbers if number is not None]
    for device in devices:
        if ":" in device and int(device.partition(":")[2]) not in numbers:
            has = f"{count(len(ours), 'GPU')} of the job's: {', '.join(ours)}".rstrip(": ")
            raise UsageError(f"{device} cannot be timed, as this kernel has {has}.")


@contextlib.contextmanager
def _device_variable(shell: Any, device: str) -> Iterator[None]:
    """Sets the user's variable `device` for the length of the block, unless `device` is empty.

    It is a global, so that the functions which the code calls see it too.
    """
    if not device:
        yield
        return
    namespace = shell.user_global_ns
    before = {"device": namespace["device"]} if "device" in namespace else {}
    namespace["device"] = device
    try:
        yield
    finally:
        namespace.pop("device", None)
        namespace.update(before)
