"""%gpuinfo, which shows this kernel's GPUs, and %%gpuinfo, which reports a cell's GPU memory."""

import json
from typing import Any, Optional

from IPython.core.error import UsageError
from IPython.display import display

from ..gpu.report import Report
from . import frameworks, live_display, table, why
from .formatting import size
from .kernel import KernelGpus
from .memory import MemoryTracker
from .synchronize import Synchronizer
from .user_code import Cell

_POLL_SECONDS = 0.01
_USAGE = "%gpuinfo [--json | --why | --watch | --stop], or %%gpuinfo with no option"


def run(shell: Any, kernel: KernelGpus, line: str, cell: Optional[str]) -> Any:
    __tracebackhide__ = True
    option = line.partition("#")[0].strip()
    if option not in (("", "--json", "--why", "--watch", "--stop") if cell is None else ("",)):
        raise UsageError(f"{option!r} is not understood. Usage: {_USAGE}")
    if cell is not None:
        return _run_and_report_memory(Cell(shell, cell), kernel)
    installed = frameworks.versions()

    def status() -> Report:
        return dict(kernel.status(), frameworks=installed)

    if option == "--json":
        report = dict(status(), job=kernel.job(), unused_for=None, out_of_memory=None)
        print(json.dumps(report, indent=2))
    elif option == "--why":
        print(why.explain(kernel))
    elif option == "--watch":
        if kernel.note_current_device not in shell.events.callbacks["post_execute"]:
            shell.events.register("post_execute", kernel.note_current_device)
        live_display.start(shell, lambda: table.mime_bundle(status()))
    elif option == "--stop":
        live_display.stop()
    else:
        display(table.mime_bundle(status()), raw=True)
    return None


def _run_and_report_memory(cell: Cell, kernel: KernelGpus) -> Any:
    __tracebackhide__ = True
    memory = MemoryTracker(kernel)
    try:
        with memory.tracking(_POLL_SECONDS):
            value = cell.run()
            Synchronizer().wait()
    finally:  # after running out of memory, above all
        for use in memory.uses():
            whose = "this kernel" if use.is_kernels_own else "the whole GPU"
            sizes = f"{size(use.before)} before, {size(use.after)} after, {size(use.peak)} at peak"
            print(f"cuda:{use.cuda_index}, {whose}: {sizes}")
        if not memory.uses():
            print("No GPU memory could be measured. %gpuinfo says why.")
    return cell.displayed_value(value)
