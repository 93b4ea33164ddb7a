"""Holds GPU memory and keeps a GPU busy, through the CUDA driver alone: real or simulated."""

import ctypes
import time

_driver = ctypes.CDLL("libcuda.so.1")


def hold(mebibytes, device=0):
    """Takes memory on cuda:`device`, until the process ends."""
    context, pointer = ctypes.c_void_p(), ctypes.c_uint64()
    _call("cuInit", 0)
    _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call("cuCtxSetCurrent", context)
    _call("cuMemAlloc_v2", ctypes.byref(pointer), ctypes.c_size_t(mebibytes << 20))
    return pointer


def work(seconds, device=0):
    pointer, end = hold(256, device), time.monotonic() + seconds
    try:
        while time.monotonic() < end:
            for _ in range(100):
                _call("cuMemsetD8_v2", pointer, 1, ctypes.c_size_t(256 << 20))
            _call("cuCtxSynchronize")
    finally:
        _call("cuMemFree_v2", pointer)


def _call(function, *arguments):
    code = getattr(_driver, function)(*arguments)
    if code:
        raise RuntimeError(f"{function} failed with CUDA error {code}")
