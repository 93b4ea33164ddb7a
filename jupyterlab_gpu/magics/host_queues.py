"""Waits for JAX and TensorFlow, which queue work on the host, where the driver cannot see it.

Each is touched only once it has set its devices up, because asking would make it claim them all.
"""

import functools
import sys
import time
from typing import Any, Callable, Dict, List, Optional

#: By device, a function that queues a marker: a tiny computation to wait for behind other work.
_jax_markers: Dict[Any, Callable[[], Any]] = {}


def in_use() -> Dict[str, Callable[[], Any]]:
    """For each framework in use, a function that waits for what this thread has queued.

    Any thread may call it.
    """
    waits: Dict[str, Callable[[], Any]] = {}
    if _jax_backends():
        waits["JAX"] = _queue_jax_markers(list(filter(_jax_markers.get, _jax_devices())))
    eager = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    # Unless told to be asynchronous, it has handed its work to the driver when a call returns.
    if eager is not None and getattr(eager, "_initialized", False) and eager.is_async():
        waits["TensorFlow"] = eager.executor.wait
    return waits


def compile_jax_markers() -> Optional[Callable[[], float]]:
    """Compiles the marker of each device that JAX has newly come to use, which `in_use` left out.

    Returns a wait for them, which returns the seconds that it took; or None if there are none.
    """
    new = [device for device in _jax_devices() if device not in _jax_markers]
    if not new:
        return None
    jax = sys.modules["jax"]
    for device in new:
        _jax_markers[device] = functools.partial(
            jax.jit(lambda x: x + 1), jax.device_put(0, device)
        )
    wait = _queue_jax_markers(new)

    def timed_wait() -> float:
        began = time.perf_counter()
        wait()
        return time.perf_counter() - began

    return timed_wait


def wait_for_jax_arrays() -> bool:
    """Waits for every live JAX array, and returns whether any was unfinished.

    A marker is not enough, because JAX does not promise to run things in order.
    """
    arrays = (a for backend in _jax_backends() for a in backend.live_arrays() if not a.is_deleted())
    return bool([array.block_until_ready() for array in arrays if not array.is_ready()])


def _jax_backends() -> List[Any]:
    return list(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {}).values())


def _jax_devices() -> List[Any]:
    return [
        device
        for backend in _jax_backends()
        for device in backend.local_devices()
        # The first allocation on a GPU takes most of its memory.
        if device.platform == "cpu" or (device.memory_stats() or {}).get("peak_bytes_in_use")
    ]


def _queue_jax_markers(devices: List[Any]) -> Callable[[], Any]:
    """Queues a tiny computation behind this thread's work, and returns a wait for it.

    The work's own results may have been dropped, and then cannot be waited for.
    """
    jax, markers = sys.modules["jax"], [_jax_markers[device]() for device in devices]
    return lambda: ([marker.block_until_ready() for marker in markers], jax.effects_barrier())
