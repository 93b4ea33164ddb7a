"""Finds out, in a child process, whether a GPU admits a new process. For %gpuinfo --why."""

from .. import child
from .libcuda import CudaError, Driver
from .model import CudaView


def ask(device: int, log: child.Log) -> CudaView:
    """Makes a context on cuda:`device` for a moment. Only the result's error and code are set."""
    return CudaView([], *child.ask(__name__, child.DRIVER_TIMEOUT_SECONDS, log, device))


def main() -> None:
    try:
        driver = Driver()
        driver.start()
        driver.try_context(child.question())
        child.answer([None, None])
    except CudaError as error:
        child.answer([str(error), error.code])
