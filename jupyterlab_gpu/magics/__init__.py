"""The IPython magics %gpuinfo, %gputime and %gpuselect.

Every kernel loads this file as it starts, so each magic imports its module at its first use.
"""

from typing import TYPE_CHECKING, Any, Callable, Dict, Optional, TypeVar

from IPython.core import magic

if TYPE_CHECKING:
    from .kernel import KernelGpus

F = TypeVar("F", bound=Callable[..., Any])


def _takes_code(function: F) -> F:
    """Marks a magic whose line is Python: it gets the local scope, and no {x} or $x expansion.

    IPython's own decorator for the latter came only in 7.3.
    """
    vars(function).update(_ipython_magic_no_var_expand=True, needs_local_scope=True)
    return function


@magic.magics_class
class GpuMagics(magic.Magics):
    _kernel: "Optional[KernelGpus]" = None

    @property
    def kernel(self) -> "KernelGpus":
        from .kernel import KernelGpus

        self._kernel = self._kernel or KernelGpus()
        return self._kernel

    @magic.line_cell_magic
    def gpuinfo(self, line: str, cell: Optional[str] = None) -> Any:
        """Show this kernel's GPUs. Imports no framework, and does not start CUDA.

        Usage::

          %gpuinfo           a table: cuda:N, nvidia-smi's number, memory, this kernel's share
          %gpuinfo --json    the same as JSON
          %gpuinfo --why     why the GPU cannot be used, and the fix
          %gpuinfo --watch   the table, kept up to date while other cells run
          %gpuinfo --stop    ends that

          %%gpuinfo          runs the cell, and reports GPU memory before, after and at its peak
        """
        __tracebackhide__ = True
        from . import gpuinfo

        return gpuinfo.run(self.shell, self.kernel, line, cell)

    @magic.line_cell_magic
    @_takes_code
    def gputime(
        self, line: str, cell: Optional[str] = None, local_ns: Optional[Dict[str, Any]] = None
    ) -> Any:
        """Time code, and wait for the GPU to finish it, which %time and %timeit do not.

        Usage::

          %gputime [options] STATEMENT   warms up, then repeats, as %timeit does

          %%gputime                      runs the cell once, as a normal cell

          %%gputime [options] [SET-UP]   with -n, -r or --on, repeats the cell; the rest
                                         of the first line is set-up, and is not timed

        Options::

          -n LOOPS        calls in each run; by default, as many as fit the budget
          -r RUNS         runs to take the median of; by default 7, or fewer of slow code
          -t SECONDS      the budget, not counting the first call; by default 2
          --on cpu,cuda   binds `device` to each in turn, and prints the speed-up
          -o              returns the result, whose `seconds` is the median time of one
                          call; with --on, a dict of results by device

        Work that earlier cells left on a GPU is waited for first, and not counted. Then it waits
        for every stream of every GPU in use, whether by PyTorch, CuPy, JAX, TensorFlow or plain
        CUDA. Variables that repeated code assigns are not kept.

        Examples::

          %gputime a @ b

          %%gputime --on cpu,cuda a = torch.rand(4096, 4096, device=device)
          a @ a
        """
        __tracebackhide__ = True
        from . import gputime

        return gputime.run(self.shell, self.kernel, line, cell, local_ns or {})

    @magic.line_magic
    def gpuselect(self, line: str) -> None:
        """Narrow this kernel to some of the job's GPUs. Run it before anything starts CUDA.

        Usage::

          %gpuselect 1     the job's second GPU, which becomes this kernel's cuda:0
          %gpuselect 2,0   two of them, in that order
          %gpuselect all

        The numbers are the job's own, as in the sidebar, and not nvidia-smi's.
        """
        from . import gpuselect

        gpuselect.run(self.kernel, line)
