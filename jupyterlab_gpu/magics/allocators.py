"""Reads the counters of torch's, JAX's and CuPy's own allocators.

The driver sees only the blocks that a framework has taken, and not how much of them is in use.
Nothing here imports a framework, starts one, touches an unused GPU or resets a counter, and any
thread may call it.
"""

import contextlib
import gc
import sys
from typing import Any, Iterator, List, NamedTuple, Optional, Tuple


class Allocation(NamedTuple):
    """One framework's memory on one GPU, in bytes."""

    framework: str  # "torch", "JAX" or "CuPy"
    device: int  # the N of cuda:N
    allocated: int
    reserved: Optional[int]  # all that it holds, with its cache or preallocation
    peak: Optional[int]  # the most ever allocated


def read() -> List[Allocation]:
    """The figures of each framework on each GPU that it has used."""
    found: List[Allocation] = []
    for reader in (_torch, _jax, _cupy):
        # Another thread may be half-way through importing it, and a plugged-in allocator or a
        # failed GPU has no counters to give.
        with contextlib.suppress(AttributeError, LookupError, RuntimeError):
            found.extend(reader())
    return found


def cupy_pools() -> Iterator[Tuple[int, Any]]:
    """CuPy's pool for each device: its default ones, and any that the user has put in their place.

    A pool's own methods answer for the current device alone, and making a device current gives it
    a context. So the pools are taken from its private field, which the collector can see.
    """
    cupy = sys.modules["cupy"]
    chosen = getattr(cupy.cuda.get_allocator(), "__self__", None)
    for pool in {id(each): each for each in (cupy.get_default_memory_pool(), chosen)}.values():
        for field in gc.get_referents(pool) if isinstance(pool, cupy.cuda.MemoryPool) else ():
            # It was a dict by device, and is a tuple in newer versions.
            by_device = dict(enumerate(field)) if isinstance(field, tuple) else field
            for device, each in list(by_device.items()) if isinstance(by_device, dict) else ():
                if isinstance(each, cupy.cuda.memory.SingleDeviceMemoryPool):
                    yield device, each


def _torch() -> Iterator[Allocation]:
    cuda = sys.modules["torch"].cuda
    for device in range(cuda.device_count() if cuda.is_initialized() else 0):
        stats = cuda.memory_stats_as_nested_dict(device)
        allocated, reserved = stats["allocated_bytes"]["all"], stats["reserved_bytes"]["all"]
        if reserved["peak"]:
            yield Allocation(
                "torch", device, allocated["current"], reserved["current"], allocated["peak"]
            )


def _jax() -> Iterator[Allocation]:
    # jax.devices() would start the backends.
    for backend in list(sys.modules["jax._src.xla_bridge"]._backends.values()):
        for device in backend.local_devices():
            stats = (device.memory_stats() if device.platform == "gpu" else None) or {}
            if stats.get("peak_bytes_in_use", 0) > 0:
                yield Allocation(
                    "JAX",
                    getattr(device, "local_hardware_id", device.id),
                    stats["bytes_in_use"],
                    stats.get("pool_bytes"),
                    stats["peak_bytes_in_use"],
                )


def _cupy() -> Iterator[Allocation]:
    pools = list(cupy_pools())
    for device in sorted({device for device, pool in pools if pool.total_bytes()}):
        its = [pool for number, pool in pools if number == device]
        used, held = sum(p.used_bytes() for p in its), sum(p.total_bytes() for p in its)
        yield Allocation("CuPy", device, used, held, None)
