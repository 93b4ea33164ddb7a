"""Runs one of this package's modules in a new Python that finds what this one finds."""

import os
import sys
from typing import List

_ROOT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_RUN = "import sys; sys.path[:] = sys.argv[1:]; from {} import main; main()"


def command(module: str) -> List[str]:
    """Calls the module's `main`. A user's json.py in the current folder is not on its path."""
    path = [folder for folder in sys.path if folder not in ("", os.getcwd())]
    # The payload is loaded by its path, and holds the pynvml that goes with it.
    path = path if _ROOT in path else [_ROOT, *path]
    return [sys.executable, "-c", _RUN.format(module), *path]
