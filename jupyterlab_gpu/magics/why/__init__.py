"""%gpuinfo --why: finds the first reason why the GPU cannot be used, and its fix."""

from ..kernel import KernelGpus
from ..runtimes import Hip


def explain(kernel: KernelGpus) -> str:
    # Imported late: AMD's needs Unix, and each is of no use on the other's machine.
    if isinstance(kernel.runtime, Hip):
        from . import amd

        return amd.explain(kernel)
    from . import nvidia

    return nvidia.explain(kernel)
