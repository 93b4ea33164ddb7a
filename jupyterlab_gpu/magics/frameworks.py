"""Which frameworks are installed, found without importing any."""

import contextlib
import os
import re
import sys
from typing import Dict

_RECORD = re.compile(
    r"(torch|jax|cupy|tensorflow)(?:_(?:cuda\w+|gpu|cpu))?-(\d[^-]*?)(?:-py[\d.]+)?\.(?:dist|egg)-info"
)


def versions() -> Dict[str, str]:
    found: Dict[str, str] = {}
    for folder in filter(None, sys.path):
        with contextlib.suppress(OSError):
            for record in filter(None, map(_RECORD.fullmatch, os.listdir(folder))):
                found.setdefault(record.group(1), record.group(2))
    # What is loaded is what counts, also after a pip install has replaced it on disk.
    for name in ("torch", "jax", "cupy", "tensorflow"):
        loaded = getattr(sys.modules.get(name), "__version__", None)
        if loaded:
            found[name] = str(loaded)
    return dict(sorted(found.items()))
