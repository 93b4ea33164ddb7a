"""Asks HIP which GPUs it shows this process, if something else has started it. Never starts it."""

import contextlib
import ctypes
import os
import re
from pathlib import Path
from typing import List, Optional

from ... import proc
from . import sysfs, topology
from .topology import Device


class StartedHip:
    """A HIP that is running in this process.

    Any call would start one that is not, so only `if_started` makes one of these.
    """

    def __init__(self, root: Path, paths: List[str]) -> None:
        self._root = root
        self._library: Optional[ctypes.CDLL] = None
        # Of two copies, such as torch's and the system's, one may not have started.
        if len(paths) == 1:
            with contextlib.suppress(OSError):
                self._library = ctypes.CDLL(paths[0], ctypes.DEFAULT_MODE | os.RTLD_NOLOAD)

    def devices(self) -> Optional[List[Device]]:
        """The GPUs in HIP's order. None if it cannot tell: a card's partitions have one address."""
        if not self._library:
            return None
        known = topology.read(self._root).devices
        found = []
        for number in range(self._ask("hipGetDeviceCount")):
            address = ctypes.create_string_buffer(32)
            self._library.hipDeviceGetPCIBusId(address, len(address), number)
            card = address.value.decode(errors="replace").lower().partition(".")[0]
            on_card = [device for device in known if device.address == card]
            if len(on_card) != 1:
                return None
            found += on_card
        return found

    def current_device(self) -> int:
        return self._ask("hipGetDevice")

    def _ask(self, function: str) -> int:
        """The int that a HIP function gives, or 0 if it fails, as these do with no GPU."""
        number = ctypes.c_int()
        if self._library:
            getattr(self._library, function)(ctypes.byref(number))
        return number.value


def if_started(root: Path) -> Optional[StartedHip]:
    """HIP, or None if nothing in this process has started it.

    Importing a framework only loads HIP. Starting it opens /dev/kfd, which then stays open.
    """
    if not _is_open(root / topology.KFD_DEVICE):
        return None
    paths = set(re.findall(r" (/.*/libamdhip64[^/\n]*)$", proc.read("/proc/self/maps"), re.M))
    return StartedHip(root, sorted(paths)) if paths else None


def _is_open(path: Path) -> bool:
    wanted = os.path.realpath(str(path))
    for descriptor in sysfs.entries(Path("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if os.readlink(str(descriptor)) == wanted:
                return True
    return False
