"""%gputime and %%gputime, which time code and wait for the GPU: their options, and running them."""

import contextlib
import re
import sys
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

from IPython.core.error import UsageError

from . import timing_report
from .kernel import KernelGpus
from .memory import MemoryTracker
from .timer import Plan, Timer
from .user_code import Cell, timing_loop

_USAGE = "Usage: %gputime [-n LOOPS] [-r RUNS] [-t SECONDS] [--on cpu,cuda] [-o] STATEMENT"
_WHOLE_NUMBER = (r"0*[1-9][0-9]{0,11}", "a whole number above 0")
_DEVICE = r"(?:cpu|cuda(?::[0-9]{1,4})?)"
# For each option, the pattern of its value, and how an error describes it.
_OPTION_VALUES = {
    "-n": _WHOLE_NUMBER,
    "-r": _WHOLE_NUMBER,
    "-t": (r"(?=.*[1-9])[0-9]{0,6}\.?[0-9]{1,6}", "a number of seconds above 0"),
    "--on": (f"{_DEVICE}(?:,{_DEVICE})*", "devices with commas between, such as cpu,cuda"),
}


class Options(NamedTuple):
    plan: Optional[Plan]  # None if no option asks for repeats
    devices: List[str]
    returns_result: bool
    code: str


def parse(line: str) -> Options:
    """Splits the magic's line into its leading options and its code, which is left as typed."""
    given: Dict[str, str] = {}
    rest = line.strip()
    while rest.startswith("-"):
        match = re.match(r"(-o|--)(?:\s+|$)|(-[nrt]|--on\b)[=\s]*((?:,\s*|\S)*)\s*", rest)
        if not match:
            raise UsageError(f"{rest.split()[0]} is not an option. {_USAGE}")
        rest, flag = rest[match.end() :], match.group(1) or match.group(2)
        if flag == "--":
            break
        given[flag] = re.sub(r"\s", "", match.group(3) or "")
        if flag in _OPTION_VALUES and not re.fullmatch(_OPTION_VALUES[flag][0], given[flag]):
            raise UsageError(f"{flag} needs {_OPTION_VALUES[flag][1]}. {_USAGE}")
    loops, runs = (int(given[flag]) if flag in given else None for flag in ("-n", "-r"))
    plan = Plan(loops, runs, float(given.get("-t", Plan().budget)))
    devices = list(dict.fromkeys(filter(None, given.get("--on", "").split(","))))
    return Options(plan if given.keys() - {"-o"} else None, devices, "-o" in given, rest)


def run(
    shell: Any, kernel: KernelGpus, line: str, cell: Optional[str], local_ns: Dict[str, Any]
) -> Any:
    __tracebackhide__ = True
    options = parse(line)
    if cell is None and not options.code:
        raise UsageError(f"There is nothing to time. {_USAGE}")
    if cell is not None and options.plan is None:
        set_up, body = Cell(shell, options.code), Cell(shell, cell)
        set_up.run()
        timer = Timer(MemoryTracker(kernel))
        with contextlib.closing(timer.once()) as runs:
            for _ in runs:
                value = body.run()
        print(timing_report.describe(timer))
        return timer.timing() if options.returns_result else body.displayed_value(value)

    set_up_text, text = ("", options.code) if cell is None else (options.code, cell)
    local_names = {} if local_ns is shell.user_ns else local_ns
    local_names = {
        name: local_names[name]
        for name in local_names
        if not (options.devices and name == "device")
    }
    timings = {}
    for device in _available_devices(options.devices, kernel) or [""]:
        with _device_variable(shell, device):
            loop, timer = (
                timing_loop(shell, set_up_text, text, local_names),
                Timer(MemoryTracker(kernel)),
            )
            with contextlib.closing(timer.repeatedly(options.plan or Plan())) as runs:
                loop(runs)
        report = timing_report.describe(timer)
        print(f"{device}: " + report.replace("\n", "\n  ") if device else report)
        timings[device] = timer.timing()
    for comparison in timing_report.compare(timings):
        print(comparison)
    if options.returns_result:
        return timings if options.devices else timings[""]
    return None


def _available_devices(devices: List[str], kernel: KernelGpus) -> List[str]:
    """The devices of --on, or only the CPU if no GPU can be used.

    This lets one notebook run on a laptop and on a cluster.
    """
    if set(devices) <= {"cpu"}:
        return devices
    torch = sys.modules.get("torch")
    if kernel.status()["current_device"] is None:
        obstacle = "This kernel has no GPU"
    elif torch and not torch.cuda.is_available():
        obstacle = "torch cannot use the GPU"
    else:
        return devices
    print(f"{obstacle}, so only the CPU is timed. %gpuinfo --why says more.")
    return ["cpu"]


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
