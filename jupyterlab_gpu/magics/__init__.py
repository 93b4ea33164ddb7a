"""The IPython magics %gpuinfo, %gputime, %gpumem and %gpuselect.

Every kernel loads this file as it starts, so each magic imports its module at its first use.
"""

import re
import sys
from typing import TYPE_CHECKING, Any, Callable, Dict, List, Optional, TypeVar

from IPython.core import magic

if TYPE_CHECKING:
    from .kernel import KernelGpus

F = TypeVar("F", bound=Callable[..., Any])

_OUT_OF_MEMORY = re.compile(r"out.?of.?memory|RESOURCE_EXHAUSTED|ALLOC_FAILED", re.I)


def _takes_code(function: F) -> F:
    """Marks a magic whose line is Python: it gets the local scope, and no {x} or $x expansion.

    IPython's own decorator for the latter came only in 7.3.
    """
    vars(function).update(_ipython_magic_no_var_expand=True, needs_local_scope=True)
    return function


@magic.magics_class
class GpuMagics(magic.Magics):
    _kernel: "Optional[KernelGpus]" = None

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        earlier = shell.magics_manager.registry.get(type(self).__name__)
        if earlier is not None:  # as after %reload_ext
            shell.events.unregister("post_run_cell", earlier._after_cell)
        shell.events.register("post_run_cell", self._after_cell)

    @property
    def kernel(self) -> "KernelGpus":
        from .kernel import KernelGpus

        self._kernel = self._kernel or KernelGpus()
        return self._kernel

    @magic.line_cell_magic
    def gpuinfo(self, line: str, cell: Optional[str] = None) -> Any:
        """Show this kernel's GPUs. Imports no framework, and does not start CUDA.

        Usage::

          %gpuinfo           a table: each GPU's numbers and memory, and this kernel's share
          %gpuinfo --json    the same as JSON
          %gpuinfo --why     why the GPU cannot be used, and the fix
          %gpuinfo --watch   the table, kept up to date while other cells run
          %gpuinfo --stop    ends that

          %%gpuinfo          runs the cell, and reports GPU memory before, after and at its peak
        """
        __tracebackhide__ = True
        from . import gpuinfo, user_code

        with user_code.ShortInterrupts():
            return gpuinfo.run(self.shell, self.kernel, line, cell)

    @magic.line_cell_magic
    @_takes_code
    def gputime(
        self, line: str, cell: Optional[str] = None, local_ns: Optional[Dict[str, Any]] = None
    ) -> Any:
        """Time code, and wait for the GPU to finish it, which %time and %timeit do not.

        Usage::

          %gputime [options] STATEMENT   warms up, then repeats, as %timeit does

          %gputime [options] A --vs B    times them in turn, and prints their ratio

          %%gputime                      runs the cell once, as a normal cell

          %%gputime [options] [SET-UP]   with -n, -r, -t, --cold or --on, repeats the cell; the
                                         rest of the first line is set-up, and is not timed.
                                         A line that says --vs starts another piece to compare

        Options::

          -n LOOPS        calls in each run; by default, as many as fit the budget
          -r RUNS         runs to take the median of; by default, until the noise is low
          -t SECONDS      the budget, not counting the first call; by default 2
          --cold          clears the GPU's L2 cache before each call
          --on cpu,cuda   binds `device` to each in turn, and prints the speed-up
          --profile       lists the kernels and copies, and saves a trace; needs torch
          -o              returns the result, with `seconds` and `device_seconds` for one
                          call; with --vs a list of them, and with --on a dict by device

        Wall time runs until every stream of every GPU in use has finished, whatever the framework.
        Device time is what the GPU needs when it never has to wait for the host. Variables that
        repeated code assigns are not kept.

        Examples::

          %gputime a @ b --vs a.half() @ b.half()

          %%gputime --on cpu,cuda a = torch.rand(4096, 4096, device=device)
          a @ a
        """
        __tracebackhide__ = True
        from . import gputime, user_code

        with user_code.ShortInterrupts():
            return gputime.run(self.shell, self.kernel, line, cell, local_ns or {})

    @magic.line_magic
    def gpumem(self, line: str) -> None:
        """Show what holds this kernel's GPU memory, by variable, for torch, JAX and CuPy.

        Usage::

          %gpumem          variables, largest first; then Out and _, the last traceback, the
                           frameworks' caches and the context, which add up to the driver's figure
          %gpumem --free   lets go of the last traceback, the results in Out and _ that hold GPU
                           memory, and the caches; never a variable

        Shared storage counts once. With no GPU in use, it lists the tensors on the CPU. It imports
        no framework, and runs no code of your objects.
        """
        from . import gpumem

        gpumem.run(self.shell, self.kernel, line)

    @magic.line_magic
    def gpuselect(self, line: str) -> None:
        """Narrow this kernel to some of the job's GPUs. Run it before anything starts CUDA.

        Usage::

          %gpuselect 1     the job's second GPU, which becomes this kernel's cuda:0
          %gpuselect 2,0   two of them, in that order
          %gpuselect all

        The numbers are the job's own, as in the sidebar, and not nvidia-smi's or amd-smi's.
        """
        from . import gpuselect

        gpuselect.run(self.kernel, line)

    def _after_cell(self, result: Any = None) -> None:
        """Has %gpumem explain an out-of-memory error. IPython 5 gives no `result`."""
        if result is not None:
            error = result.error_in_exec
        else:
            failed = not getattr(self.shell, "last_execution_succeeded", True)
            error = getattr(sys, "last_value", None) if failed else None
        if error is not None and _may_be_out_of_memory(error):
            from . import gpumem

            gpumem.after_error(self.shell, self.kernel, error)


def _may_be_out_of_memory(error: Optional[BaseException]) -> bool:
    """Whether the error or a cause of it mentions memory running out.

    This is a cheap first look, so that other errors import nothing.
    """
    chain: List[BaseException] = []
    while error is not None and len(chain) < 10:
        chain.append(error)
        error = error.__cause__ or error.__context__
    texts = (text for each in chain for text in (type(each).__name__, *each.args))
    return any(isinstance(text, str) and _OUT_OF_MEMORY.search(text) for text in texts)
