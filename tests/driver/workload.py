"""Holds GPU memory and keeps a GPU busy, through the CUDA driver alone: real or simulated."""

import ctypes
import time

_driver = ctypes.CDLL("libcuda.so.1")

SIMULATED_BYTES_A_SECOND = 1e11


def use(device):
    context = ctypes.c_void_p()
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxSetCurrent", context)


def hold(mebibytes, device=0):
    """Takes memory on cuda:`device`, until it is freed or the process ends."""
    pointer = ctypes.c_uint64()
    use(device)
    _call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(mebibytes << 20))
    return pointer


def free(pointer):
    _call("cuMemFree_v2", pointer)


def work(seconds, device=0):
    pointer, end = hold(256, device), time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            for _ in range(100):
                _call("cuMemsetD8Async", pointer, 1, ctypes.c_size_t(256 << 20), None)
            _call("cuCtxSynchronize")
    finally:
        free(pointer)


def launch(seconds, device=0, side_stream=False):
    """Queues that much work and returns at once. For the simulated driver alone."""
    stream, size = ctypes.c_void_p(), ctypes.c_size_t(int(seconds * SIMULATED_BYTES_A_SECOND))
    use(device)
    if side_stream:
        _call("cuStreamCreate", ctypes.byref(stream), 1)
    _call("cuMemsetD8Async", ctypes.c_uint64(), 1, size, stream)


def _call(function, *arguments):
    code = getattr(_driver, function)(*arguments)
    if code:
        raise RuntimeError(f"{function} failed with CUDA error {code}")
