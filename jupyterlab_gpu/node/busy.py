"""Tells whether a cell is running."""

import fcntl
import glob
import os

from .jupyter import Jupyter


def is_cell_running(jupyter: Jupyter, runtime: str) -> bool:
    """Whether any kernel is busy. True also if Jupyter does not answer."""
    kernels = jupyter.listing("api/kernels")
    is_busy = kernels is None or any(each.get("execution_state") == "busy" for each in kernels)
    return is_busy or is_any_locked(runtime)


def is_any_locked(runtime: str) -> bool:
    return any(map(_is_locked, glob.glob(os.path.join(glob.escape(runtime), "busy-*"))))


def _is_locked(path: str) -> bool:
    """Whether hooks/startup.py holds this lock, as it does while a cell runs.

    Older servers forget that a kernel is busy when a page reconnects.
    """
    with open(path) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
    return False
