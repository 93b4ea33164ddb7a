"""%gpuinfo --why: finds the first reason why the GPU cannot be used, and its fix."""

from ..kernel import KernelGpus
from . import nvidia


def explain(kernel: KernelGpus) -> str:
    return nvidia.explain(kernel)
