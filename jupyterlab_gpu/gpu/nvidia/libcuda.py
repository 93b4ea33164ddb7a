"""Calls libcuda, the CUDA driver's library, in this process through ctypes."""

import contextlib
import ctypes
import os
import sys
import uuid
from typing import Dict, Iterator, List, Optional

from .loaded_from import loaded_from
from .model import CudaDevice

NAME = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
NOT_FOUND = f"{NAME} was not found"


class CudaError(RuntimeError):
    """A call failed, or libcuda is missing. The message is CUDA's name for the error, if any."""

    def __init__(self, message: str, code: Optional[int] = None) -> None:
        super().__init__(message)
        self.code = code


class Driver:
    """The loaded library. With `only_if_loaded`, it fails unless something else has loaded it."""

    def __init__(self, only_if_loaded: bool = False) -> None:
        mode = getattr(os, "RTLD_NOLOAD", 0) if only_if_loaded else 0
        try:
            self._library = ctypes.CDLL(NAME, ctypes.DEFAULT_MODE | mode)
        except OSError:
            raise CudaError(NOT_FOUND) from None

    def path(self) -> Optional[str]:
        return loaded_from(self._library, "cuInit")

    def start(self) -> None:
        """Initialises CUDA. Only for a short-lived child process.

        It freezes CUDA_VISIBLE_DEVICES and breaks later forks.
        """
        self.call("cuInit", 0)

    def devices(self) -> List[CudaDevice]:
        return [self._describe(device) for device in self._handles()]

    def current_device(self) -> Optional[int]:
        """The number of this thread's device, or None if the thread has no context."""
        with contextlib.suppress(CudaError):
            return self._handles().index(self.call_for_int("cuCtxGetDevice"))
        return None

    @contextlib.contextmanager
    def contexts_in_use(self) -> Iterator[Dict[int, int]]:
        """Yields each existing context with its device's number, and keeps them alive meanwhile.

        They are the devices' primary contexts, and this thread's own. An inactive one is skipped:
        retaining it would create it, which takes hundreds of megabytes.
        """
        found = {}
        with contextlib.ExitStack() as retained:
            for index, device in enumerate(self._handles()):
                active, context = ctypes.c_int(), ctypes.c_void_p()
                flags = ctypes.byref(ctypes.c_uint())
                self.call("cuDevicePrimaryCtxGetState", device, flags, ctypes.byref(active))
                if active.value:
                    self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
                    retained.callback(
                        self.call, self._newest_name("cuDevicePrimaryCtxRelease"), device
                    )
                    found[context.value or 0] = index
            own = ctypes.c_void_p()
            self.call("cuCtxGetCurrent", ctypes.byref(own))
            if own.value and own.value not in found:
                found[own.value] = self.current_device() or 0
            yield found

    def try_context(self, index: int) -> None:
        """Makes a context on a device, and lets it go. Only for a short-lived child process."""
        device = self.call_for_int("cuDeviceGet", index)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(ctypes.c_void_p()), device)
        self.call(self._newest_name("cuDevicePrimaryCtxRelease"), device)

    def synchronize(self, context: int) -> None:
        """Waits for all of a context's streams. Any thread may call it."""
        with self.using(context):
            self.call("cuCtxSynchronize")

    @contextlib.contextmanager
    def using(self, context: int) -> Iterator[None]:
        """Makes it this thread's context for the block."""
        self.call("cuCtxPushCurrent_v2", ctypes.c_void_p(context))
        try:
            yield
        finally:
            self.call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))

    def _handles(self) -> List[int]:
        count = self.call_for_int("cuDeviceGetCount")
        return [self.call_for_int("cuDeviceGet", index) for index in range(count)]

    def _describe(self, device: int) -> CudaDevice:
        raw, name = ctypes.create_string_buffer(16), ctypes.create_string_buffer(256)
        self.call(self._newest_name("cuDeviceGetUuid"), raw, device)  # only _v2 knows MIG
        self.call("cuDeviceGetName", name, len(name), device)
        return CudaDevice(str(uuid.UUID(bytes=raw.raw)), name.value.decode(errors="replace"))

    def _newest_name(self, function: str) -> str:
        return f"{function}_v2" if hasattr(self._library, f"{function}_v2") else function

    def call_for_int(self, function: str, *arguments: object) -> int:
        """Calls a function that returns an int through its first argument."""
        number = ctypes.c_int()
        self.call(function, ctypes.byref(number), *arguments)
        return number.value

    def call(self, function: str, *arguments: object) -> None:
        if not hasattr(self._library, function):
            raise CudaError(f"the driver has no {function}")
        code = getattr(self._library, function)(*arguments)
        if code:
            name = ctypes.c_char_p()
            self._library.cuGetErrorName(code, ctypes.byref(name))
            raise CudaError(name.value.decode() if name.value else f"error {code}", code)


def driver_if_started() -> Optional[Driver]:
    """The driver, if something else in this process has started CUDA. Loads and starts nothing."""
    try:
        driver = Driver(only_if_loaded=True)
        driver.devices()
    except CudaError:
        return None
    return driver
