"""%gputime and %%gputime."""

import contextlib
import re
import sys
from typing import Any, Dict, Iterator, List, NamedTuple, Optional

from IPython.core.error import UsageError

from . import verdict
from .code import Cell, timing_loop
from .kernel import Kernel
from .memory import Memory
from .timer import Plan, Timer

_USAGE = "Usage: %gputime [-n LOOPS] [-r RUNS] [-t SECONDS] [--on cpu,cuda] [-o] STATEMENT"
_WHOLE = (r"0*[1-9][0-9]{0,11}", "a whole number above 0")
_DEVICE = r"(?:cpu|cuda(?::[0-9]{1,4})?)"
_VALUES = {
    "-n": _WHOLE,
    "-r": _WHOLE,
    "-t": (r"(?=.*[1-9])[0-9]{0,6}\.?[0-9]{1,6}", "a number of seconds above 0"),
    "--on": (f"{_DEVICE}(?:,{_DEVICE})*", "devices with commas between, such as cpu,cuda"),
}


class Options(NamedTuple):
    plan: Optional[Plan]  # None if no option asks for repeats
    devices: List[str]
    returns: bool
    code: str


def parse(line: str) -> Options:
    """Only leading words are options. The code after them is left exactly as it was typed."""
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
        if flag in _VALUES and not re.fullmatch(_VALUES[flag][0], given[flag]):
            raise UsageError(f"{flag} needs {_VALUES[flag][1]}. {_USAGE}")
    loops, runs = (int(given[flag]) if flag in given else None for flag in ("-n", "-r"))
    plan = Plan(loops, runs, float(given.get("-t", Plan().budget)))
    devices = list(dict.fromkeys(filter(None, given.get("--on", "").split(","))))
    return Options(plan if given.keys() - {"-o"} else None, devices, "-o" in given, rest)


def run(
    shell: Any, kernel: Kernel, line: str, cell: Optional[str], local_ns: Dict[str, Any]
) -> Any:
    __tracebackhide__ = True
    options = parse(line)
    if cell is None and not options.code:
        raise UsageError(f"There is nothing to time. {_USAGE}")
    if cell is not None and options.plan is None:
        set_up, body = Cell(shell, options.code), Cell(shell, cell)
        set_up.run()
        timer = Timer(Memory(kernel))
        with contextlib.closing(timer.once()) as runs:
            for _ in runs:
                value = body.run()
        print(verdict.describe(timer))
        return timer.timing() if options.returns else body.shown(value)

    set_up_text, text = ("", options.code) if cell is None else (options.code, cell)
    own = {} if local_ns is shell.user_ns else local_ns
    own = {name: own[name] for name in own if not (options.devices and name == "device")}
    timings = {}
    for device in _available(options.devices, kernel) or [""]:
        with _bound(shell, device):
            loop, timer = timing_loop(shell, set_up_text, text, own), Timer(Memory(kernel))
            with contextlib.closing(timer.repeatedly(options.plan or Plan())) as runs:
                loop(runs)
        report = verdict.describe(timer)
        print(f"{device}: " + report.replace("\n", "\n  ") if device else report)
        timings[device] = timer.timing()
    for comparison in verdict.compare(timings):
        print(comparison)
    if options.returns:
        return timings if options.devices else timings[""]
    return None


def _available(devices: List[str], kernel: Kernel) -> List[str]:
    """So that one notebook runs on a laptop and on a cluster."""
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
def _bound(shell: Any, device: str) -> Iterator[None]:
    """As a global, so that the functions which the code calls see it too."""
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
