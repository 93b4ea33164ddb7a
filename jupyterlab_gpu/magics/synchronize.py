"""Waits until the GPUs, and the frameworks that queue work on the host, have finished."""

import contextlib
import threading
import time
from concurrent.futures import Future
from typing import Callable, Optional, Set

from IPython.core.error import UsageError

from ..gpu.nvidia import libcuda
from . import accelerators, host_queues
from .background import log_error

#: A wait that is expected to be shorter than this is not worth the start of a thread.
BRIEF_SECONDS = 0.02


class Synchronizer:
    """Waits for all queued work, and remembers which devices and frameworks it waited for."""

    def __init__(self) -> None:
        self.devices: Set[int] = set()  # by CUDA number
        self.other_devices: Set[str] = set()  # by torch's names, such as mps
        self.frameworks: Set[str] = set()  # those that queue work on the host
        self.driver: Optional[libcuda.Driver] = None

    def wait(self, brief: bool = False) -> Optional[float]:
        """Waits, and returns the `perf_counter` time at which the work had finished.

        Returns None if no GPU or framework is in use. Ctrl-C cannot reach a thread that is inside
        the driver, so another thread does the waiting, unless the wait is known to be `brief`.
        """
        try:
            return self._wait(brief)
        except libcuda.CudaError as error:
            raise UsageError(
                f"Work on the GPU failed with {error}, in this cell or an earlier one. CUDA does "
                "not recover from that: restart the kernel. CUDA_LAUNCH_BLOCKING=1 finds the line."
            ) from None

    def _wait(self, brief: bool) -> Optional[float]:
        driver = self.driver = self.driver or libcuda.driver_if_started()
        waits = host_queues.in_use()
        with contextlib.ExitStack() as stack:
            contexts = stack.enter_context(driver.contexts_in_use()) if driver else {}
            others = accelerators.in_use(with_cuda=not contexts)
            self.devices.update(contexts.values())
            self.devices.update(each.number for each in others if each.kind == "cuda")
            self.other_devices.update(each.name for each in others if each.kind != "cuda")
            self.frameworks.update(waits)
            if not (contexts or others or waits):
                return None

            def finish() -> float:
                for wait in waits.values():
                    wait()
                if driver:
                    for context in contexts:
                        driver.synchronize(context)
                for other in others:
                    other.wait()
                ended = time.perf_counter()
                # This search can take longer than the code, so it counts only if it finds work.
                late = "JAX" in waits and host_queues.wait_for_jax_arrays()
                return time.perf_counter() if late else ended

            ended = finish() if brief else call_interruptibly(finish)
        # Compiling takes far longer than much code does, so only the wait after it counts.
        rest = host_queues.compile_jax_markers()
        return ended + call_interruptibly(rest) if rest else ended


def call_interruptibly(call: Callable[[], float]) -> float:
    """Runs `call` in a daemon thread and waits for its result, so that Ctrl-C ends the wait."""
    result: "Future[float]" = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        return result.result()
    except KeyboardInterrupt:
        result.add_done_callback(_log_abandoned_error)
        raise


def _log_abandoned_error(result: "Future[float]") -> None:
    """After Ctrl-C, no caller is left to raise the thread's error to."""
    if result.exception():
        log_error("Waiting for the GPU failed after it was interrupted.", result.exception())
