"""Finds the file that a library was loaded from, to tell a stray copy from the driver's own."""

import ctypes
import os
import sys
from typing import Optional


def loaded_from(library: Optional[ctypes.CDLL], function: str) -> Optional[str]:
    """The path by which the loader found the library with this function. Links are not followed."""
    if sys.platform != "linux" or not hasattr(library, function):
        return None
    dladdr = getattr(ctypes.CDLL(None), "dladdr", None)
    found = (ctypes.c_char_p * 4)()  # a Dl_info, whose first field is the path
    if dladdr and dladdr(getattr(library, function), found) and found[0]:
        return os.path.abspath(os.fsdecode(found[0]))
    return None
