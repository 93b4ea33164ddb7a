"""%gpuinfo and %%gpuinfo."""

import json
from typing import Any, Optional

from IPython.core.error import UsageError
from IPython.display import display

from ..gpu.report import Report
from . import frameworks, live, table, why
from .code import Cell
from .fence import Fence
from .kernel import Kernel
from .memory import Memory
from .words import size

_POLL_SECONDS = 0.01
_USAGE = "%gpuinfo [--json | --why | --watch | --stop], or %%gpuinfo with no option"


def run(shell: Any, kernel: Kernel, line: str, cell: Optional[str]) -> Any:
    __tracebackhide__ = True
    option = line.partition("#")[0].strip()
    if option not in (("", "--json", "--why", "--watch", "--stop") if cell is None else ("",)):
        raise UsageError(f"{option!r} is not understood. Usage: {_USAGE}")
    if cell is not None:
        return _run_cell(Cell(shell, cell), kernel)
    installed = frameworks.versions()

    def status() -> Report:
        return dict(kernel.status(), frameworks=installed)

    if option == "--json":
        print(json.dumps(dict(status(), job=kernel.job(), unused_for=None), indent=2))
    elif option == "--why":
        print(why.explain(kernel))
    elif option == "--watch":
        if kernel.note_current_device not in shell.events.callbacks["post_execute"]:
            shell.events.register("post_execute", kernel.note_current_device)
        live.start(shell, lambda: table.bundle(status()))
    elif option == "--stop":
        live.stop()
    else:
        display(table.bundle(status()), raw=True)
    return None


def _run_cell(cell: Cell, kernel: Kernel) -> Any:
    __tracebackhide__ = True
    memory = Memory(kernel)
    try:
        with memory.watched(_POLL_SECONDS):
            value = cell.run()
            Fence().wait()
    finally:  # after running out of memory, above all
        for use in memory.uses():
            whose = "this kernel" if use.is_ours else "the whole GPU"
            sizes = f"{size(use.before)} before, {size(use.after)} after, {size(use.peak)} at peak"
            print(f"cuda:{use.cuda_index}, {whose}: {sizes}")
        if not memory.uses():
            print("No GPU memory could be measured. %gpuinfo says why.")
    return cell.shown(value)
