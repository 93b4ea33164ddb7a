"""Waits until the GPUs, and the frameworks that queue work on the host, have finished."""

import contextlib
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any, Callable, Dict, List, Optional, Set

from ..gpu import libcuda


class Fence:
    def __init__(self) -> None:
        self.devices: Set[int] = set()  # those that it has waited for
        self.frameworks: Set[str] = set()
        self._driver: Optional[libcuda.Driver] = None

    def wait(self, brief: bool = False) -> Optional[float]:
        """When the work had finished, or None if nothing can have been working.

        Ctrl-C cannot reach a thread that is inside the driver, so another does the waiting, unless
        it is known to be `brief`.
        """
        driver = self._driver = self._driver or libcuda.if_started()
        waits = _framework_waits()
        with contextlib.ExitStack() as stack:
            contexts = stack.enter_context(driver.contexts_in_use()) if driver else {}
            self.devices.update(contexts.values())
            self.frameworks.update(waits)
            if not (contexts or waits):
                return None

            def finish() -> float:
                for wait in waits.values():
                    wait()
                if driver:
                    for context in contexts:
                        driver.synchronize(context)
                return time.perf_counter()

            return finish() if brief else _interruptibly(finish)


def _interruptibly(call: Callable[[], float]) -> float:
    result: "Future[float]" = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result()


def _framework_waits() -> Dict[str, Callable[[], Any]]:
    """Only for one that has already set its devices up, as asking would make it claim them all."""
    waits: Dict[str, Callable[[], Any]] = {}
    bridge = sys.modules.get("jax._src.xla_bridge")
    if getattr(bridge, "_backends", None):
        waits["JAX"] = lambda: _wait_for_jax(sys.modules["jax"], list(vars(bridge)["_backends"]))
    eager = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    # Unless told to be asynchronous, it has handed its work to the driver when a call returns.
    if eager is not None and getattr(eager, "_initialized", False) and eager.is_async():
        waits["TensorFlow"] = eager.executor.wait  # this thread's
    return waits


def _wait_for_jax(jax: Any, platforms: List[str]) -> None:
    for platform in platforms:
        for array in jax.live_arrays(platform):
            if not array.is_deleted():
                array.block_until_ready()
    jax.effects_barrier()
