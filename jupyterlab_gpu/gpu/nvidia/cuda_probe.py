"""Asks CUDA, in a child process, which devices a new process would see.

It uses a child because starting CUDA changes a process for good. The child makes no context, so it
takes no GPU memory.
"""

from .. import child
from .libcuda import CudaError, Driver
from .model import CudaDevice, CudaView


def ask(log: child.Log = child.log_to_stderr) -> CudaView:
    """Runs `main` in a child. A crash or a timeout becomes the result's `error`."""
    try:
        devices, *rest = child.ask(__name__, child.DRIVER_TIMEOUT_SECONDS, log)
    except child.NoAnswer as failure:
        return CudaView([], str(failure))
    return CudaView([CudaDevice(*device) for device in devices], *rest)


def main() -> None:
    library = None
    try:
        driver = Driver()
        library = driver.path()
        driver.start()
        child.answer(CudaView(driver.devices(), library=library))
    except CudaError as error:
        child.answer(CudaView([], str(error), error.code, library))
