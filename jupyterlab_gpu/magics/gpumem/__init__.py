"""%gpumem, which says what holds GPU memory, and the line under an out-of-memory error.

arrays.py reads one framework's object, walk.py finds those below a variable, survey.py gives each
block of memory one holder, and accounts.py adds the frameworks' and the driver's figures.
"""

from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError

if TYPE_CHECKING:
    from ..kernel import KernelGpus


def run(shell: Any, kernel: "KernelGpus", line: str) -> None:
    option = line.partition("#")[0].strip()
    if option not in ("", "--free"):
        raise UsageError(f"{option!r} is not understood. Usage: %gpumem [--free]")
    from .. import output
    from . import free, report

    output.show(free.run(shell, kernel) if option else report.make(shell, kernel))


def after_error(shell: Any, kernel: "KernelGpus", error: BaseException) -> None:
    """Prints the largest holders, if it is a GPU's memory that ran out. It never raises."""
    try:
        from . import out_of_memory

        line = out_of_memory.explain(shell, kernel, error)
        if line:
            print(line, flush=True)
    except KeyboardInterrupt:
        pass
    except Exception:
        # A second traceback would bury the user's own, and take its place in %debug.
        shell.log.error("The holders of GPU memory could not be listed.", exc_info=True)
