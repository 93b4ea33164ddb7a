"""Frameworks that hold work on the host, where the driver cannot wait for it.

Each is touched only once it has set its devices up, because asking would make it claim them all.
"""

import functools
import sys
from typing import Any, Callable, Dict, List


def in_use() -> Dict[str, Callable[[], Any]]:
    """For each, a call that any thread can make to wait for what this one has queued."""
    waits: Dict[str, Callable[[], Any]] = {}
    if _jax_backends():
        waits["JAX"] = _mark_jax()
    eager = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    # Unless told to be asynchronous, it has handed its work to the driver when a call returns.
    if eager is not None and getattr(eager, "_initialized", False) and eager.is_async():
        waits["TensorFlow"] = eager.executor.wait
    return waits


def wait_for_jax_arrays() -> bool:
    """Whether any was unfinished. JAX does not promise to run things in order."""
    arrays = (a for backend in _jax_backends() for a in backend.live_arrays() if not a.is_deleted())
    return bool([array.block_until_ready() for array in arrays if not array.is_ready()])


def _jax_backends() -> List[Any]:
    return list(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", {}).values())


def _mark_jax() -> Callable[[], Any]:
    """Queues a marker behind this thread's work, whose results may have been dropped."""
    jax = sys.modules["jax"]
    markers = [
        _marker(device)()
        for backend in _jax_backends()
        for device in backend.local_devices()
        # The first allocation on a GPU takes most of its memory.
        if device.platform == "cpu" or (device.memory_stats() or {}).get("peak_bytes_in_use")
    ]
    return lambda: ([marker.block_until_ready() for marker in markers], jax.effects_barrier())


@functools.lru_cache(maxsize=None)
def _marker(device: Any) -> Callable[[], Any]:
    jax = sys.modules["jax"]
    return functools.partial(jax.jit(lambda x: x + 1), jax.device_put(0, device))
