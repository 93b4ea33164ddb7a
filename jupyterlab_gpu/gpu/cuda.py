"""Asks the CUDA driver which devices a new process would see.

In a child, because starting CUDA changes a process for good. It makes no context, so it takes no
GPU memory.
"""

from . import child
from .libcuda import CudaError, Driver
from .model import CudaDevice, CudaView

PATIENCE_SECONDS = 30


def ask() -> CudaView:
    try:
        devices, error = child.ask(__name__, PATIENCE_SECONDS)
    except child.NoAnswer as silence:
        return CudaView([], str(silence))
    return CudaView([CudaDevice(*device) for device in devices], error)


def main() -> None:
    try:
        driver = Driver()
        driver.start()
        child.answer(CudaView(driver.devices()))
    except CudaError as error:
        child.answer(CudaView([], str(error)))
