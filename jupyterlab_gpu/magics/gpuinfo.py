"""%gpuinfo, which shows this kernel's GPUs, and %%gpuinfo, which reports a cell's GPU memory."""

import json
from typing import Any, List, Optional

from IPython.core.error import UsageError
from IPython.display import display

from ..gpu.report import Report
from . import frameworks, live_display, output, table, why
from .formatting import size
from .kernel import KernelGpus
from .memory import MemoryTracker, MemoryUse
from .polling import Poller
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
    memory, poller = MemoryTracker(), Poller(kernel, _POLL_SECONDS)
    try:
        with poller.sampling(memory.add):
            value = cell.run()
            Synchronizer().wait()
    finally:  # after running out of memory, above all
        blocks = _describe_memory(memory.frameworks(), memory.driver(poller.numbers))
        output.show([*blocks, f"Warning: {poller.problem}"] if poller.problem else blocks)
    return cell.displayed_value(value)


def _describe_memory(frameworks: List[MemoryUse], driver: List[MemoryUse]) -> List[output.Block]:
    """A table by GPU. Frameworks come first, as the driver's figure includes their caches."""
    if not (frameworks or driver):
        return ["No GPU memory could be measured. %gpuinfo says why."]

    def row(use: MemoryUse, whose: str, peak: str) -> List[str]:
        return [f"cuda:{use.cuda_index}", whose, size(use.before), size(use.after), peak]

    rows = [(u.cuda_index, row(u, f"allocated by {u.whose}", u.peak_text)) for u in frameworks]
    rows += [(u.cuda_index, row(u, f"held by {u.whose}", size(u.peak))) for u in driver]
    rows.sort(key=lambda numbered: numbered[0])
    headings = ["Device", "Memory", "Before", "After", "Peak"]
    return [output.Table(headings, [cells for _, cells in rows], numeric=(2, 3, 4))]
