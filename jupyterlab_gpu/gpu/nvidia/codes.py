"""The numbers in nvml.h and cuda.h that gpunb acts on. A kernel must not load pynvml for them."""

import enum


class Nvml(enum.IntEnum):
    """NVML's errors."""

    NOT_SUPPORTED = 3
    NO_PERMISSION = 4
    NOT_FOUND = 6
    DRIVER_NOT_LOADED = 9
    LIBRARY_NOT_FOUND = 12
    GPU_IS_LOST = 15
    RESET_REQUIRED = 16
    VERSIONS_DIFFER = 18
    UNKNOWN = 999


#: What NVML says of a card that has fallen off the bus. Many drivers give the second.
LOST = (Nvml.GPU_IS_LOST, Nvml.UNKNOWN)


class Cuda(enum.IntEnum):
    """libcuda's errors. They go by number, as a stub library cannot name even its own."""

    OUT_OF_MEMORY = 2
    STUB_LIBRARY = 34
    NO_DEVICE = 100
    VERSIONS_DIFFER = 803
    COMPAT_NOT_SUPPORTED = 804


class ComputeMode(enum.IntEnum):
    PROHIBITED = 2
    EXCLUSIVE_PROCESS = 3
