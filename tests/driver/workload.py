"""Holds GPU memory and keeps a GPU busy, through the CUDA driver alone: real or simulated."""

import ctypes
import time

_driver = ctypes.CDLL("libcuda.so.1")
_side_streams = {}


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


def launch(seconds, device=0, side_stream=False, launching=0, cold=None):
    """Queues that much work and returns. For the simulated driver alone.

    The call takes `launching` seconds of the host's. The work takes `cold` after a cleared cache.
    """
    end = time.perf_counter() + launching
    use(device)
    if side_stream and device not in _side_streams:
        _call(
            "cuStreamCreate", ctypes.byref(_side_streams.setdefault(device, ctypes.c_void_p())), 1
        )
    stream = _side_streams[device] if side_stream else None
    _call("simulatedLaunch", stream, ctypes.c_double(seconds), ctypes.c_double(cold or seconds))
    while time.perf_counter() < end:
        pass


def synchronize():
    _call("cuCtxSynchronize")


def _call(function, *arguments):
    code = getattr(_driver, function)(*arguments)
    if code:
        raise RuntimeError(f"{function} failed with CUDA error {code}")
