"""Asks the CUDA driver which devices a new process would see.

In a child, because cuInit freezes CUDA_VISIBLE_DEVICES and breaks later forks. It makes no context,
so it takes no GPU memory.
"""

import ctypes
import json
import subprocess
import sys
import uuid
from typing import Optional

from . import child
from .model import CudaDevice, CudaView

NO_DEVICE = "CUDA_ERROR_NO_DEVICE"
PATIENCE_SECONDS = 30


def ask() -> CudaView:
    try:
        output = subprocess.check_output(
            child.command(__name__),
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=PATIENCE_SECONDS,
        )
        devices, error = json.loads(output.decode(errors="replace").splitlines()[-1])
    except subprocess.TimeoutExpired:
        return CudaView([], "it did not answer")
    except (OSError, ValueError, IndexError, subprocess.CalledProcessError):
        return CudaView([], "it crashed")
    return CudaView([CudaDevice(*device) for device in devices], error)


class _Failed(Exception):
    pass


class _Driver:
    def __init__(self) -> None:
        name = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
        try:
            self._library = ctypes.CDLL(name)
        except OSError:
            raise _Failed(f"{name} was not found") from None

    def view(self) -> CudaView:
        count = ctypes.c_int()
        self._call("cuInit", 0)
        self._call("cuDeviceGetCount", ctypes.byref(count))
        return CudaView([self._device(index) for index in range(count.value)])

    def _device(self, index: int) -> CudaDevice:
        device = ctypes.c_int()
        self._call("cuDeviceGet", ctypes.byref(device), index)
        raw, name = ctypes.create_string_buffer(16), ctypes.create_string_buffer(256)
        knows_mig = hasattr(self._library, "cuDeviceGetUuid_v2")
        self._call("cuDeviceGetUuid_v2" if knows_mig else "cuDeviceGetUuid", raw, device)
        self._call("cuDeviceGetName", name, len(name), device)
        return CudaDevice(str(uuid.UUID(bytes=raw.raw)), name.value.decode(errors="replace"))

    def _call(self, function: str, *arguments: object) -> None:
        if not hasattr(self._library, function):
            raise _Failed(f"the driver has no {function}")
        code = getattr(self._library, function)(*arguments)
        if code:
            raise _Failed(self._name_of(code) or f"error {code}")

    def _name_of(self, code: int) -> Optional[str]:
        name = ctypes.c_char_p()
        self._library.cuGetErrorName(code, ctypes.byref(name))
        return name.value.decode() if name.value else None


def main() -> None:
    try:
        view = _Driver().view()
    except _Failed as failure:
        view = CudaView([], str(failure))
    print("\n" + json.dumps(view))
