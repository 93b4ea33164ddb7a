"""As much of CuPy as %gpumem touches, with its memory taken from the simulated driver.

Running this file's text in a kernel installs it as `cupy`. It works on Python 3.6.
"""

import contextlib
import sys
import types

import workload

MIB = 2**20


class OutOfMemoryError(MemoryError):
    pass


class BaseMemory:
    __slots__ = ("device_id", "ptr", "size")


class PooledMemory(BaseMemory):
    def __init__(self, pool, chunk, mebibytes):
        self.pool, self.chunk = pool, chunk
        self.device_id, self.size = pool.device, mebibytes * MIB
        pool.total += self.size
        pool.taken += self.size
        self.ptr = pool.taken - self.size + MIB

    def __del__(self):
        self.pool.idle.append((self.chunk, self.size))


class MemoryPointer:
    __slots__ = ("mem",)


class SingleDeviceMemoryPool:
    def __init__(self, device):
        self.device, self.total, self.taken, self.idle = device, 0, 0, []

    def total_bytes(self):
        return self.total

    def used_bytes(self):
        return self.total - sum(size for _, size in self.idle)

    def free_all_blocks(self):
        self.total = self.used_bytes()
        while self.idle:
            workload.free(self.idle.pop()[0])


class MemoryPool:
    __slots__ = ("_pools",)


class ndarray:
    __slots__ = ("__weakref__", "data", "shape")
    dtype = "uint8"

    def __init__(self, mebibytes, device=0):
        try:
            chunk = workload.hold(mebibytes, device)
        except RuntimeError:
            raise OutOfMemoryError(f"Out of memory allocating {mebibytes} MiB") from None
        self.data, self.shape = MemoryPointer(), (mebibytes * MIB,)
        self.data.mem = PooledMemory(POOL._pools[device], chunk, mebibytes)


def module(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)
    return sys.modules[name]


POOL = MemoryPool()
POOL._pools = (SingleDeviceMemoryPool(0), SingleDeviceMemoryPool(1))
module(
    "cupy",
    ndarray=ndarray,
    get_default_memory_pool=lambda: POOL,
    cuda=module(
        "cupy.cuda",
        MemoryPool=MemoryPool,
        Device=lambda number: contextlib.ExitStack(),
        get_allocator=lambda: None,
        memory=module(
            "cupy.cuda.memory",
            BaseMemory=BaseMemory,
            MemoryPointer=MemoryPointer,
            OutOfMemoryError=OutOfMemoryError,
            SingleDeviceMemoryPool=SingleDeviceMemoryPool,
        ),
    ),
)
