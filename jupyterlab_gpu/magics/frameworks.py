"""Finds the installed versions of torch, JAX, CuPy and TensorFlow, without importing any."""

import contextlib
import os
import re
import sys
from typing import Dict

_METADATA_FOLDER = re.compile(
    r"(torch|jax|cupy|tensorflow)(?:_(?:cuda\w+|gpu|cpu))?-(\d[^-]*?)(?:-py[\d.]+)?\.(?:dist|egg)-info"
)


def versions() -> Dict[str, str]:
    found: Dict[str, str] = {}
    for folder in filter(None, sys.path):
        with contextlib.suppress(OSError):
            for match in filter(None, map(_METADATA_FOLDER.fullmatch, os.listdir(folder))):
                found.setdefault(match.group(1), match.group(2))
    # What is loaded is what counts, also after a pip install has replaced it on disk.
    for name in ("torch", "jax", "cupy", "tensorflow"):
        loaded = getattr(sys.modules.get(name), "__version__", None)
        if loaded:
            found[name] = str(loaded)
    return dict(sorted(found.items()))
