"""The files in a record's `variables` folder, through which the server and its kernels work.

<kernel id>/           what a kernel saved
<kernel id>.offered/   the same from an earlier job, renamed by the server for a new kernel
<kernel id>.loading/   renamed by that kernel before it loads, so no load is ever tried twice
<kernel id>.report     what came of the load
"""

import json
import os
from typing import IO, Any, Dict, Optional

FORMAT = 1
OFFERED, LOADING, REPORT = ".offered", ".loading", ".report"

# Inside a kernel's folder.
NOTEBOOKS = "notebooks.json"  # by the server: the `paths`, and the `problem` if nothing is saved
MANIFEST = "saved.json"  # by the kernel, last of all: it names the two files of data
CHANGED = "changed"  # code has run since the save; it holds a byte for each cell


def make(kernel_folder: str) -> None:
    for path in (os.path.dirname(kernel_folder), kernel_folder):
        os.makedirs(path, 0o700, exist_ok=True)


def open_private(path: str, mode: str) -> IO[bytes]:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_json(path: str, content: Dict[str, Any]) -> None:
    """Writes a private file, which appears whole or not at all."""
    with open_private(path + ".draft", "wb") as file:
        file.write(json.dumps(content).encode())
    os.replace(path + ".draft", path)


def read_json(path: str) -> Optional[Dict[str, Any]]:
    try:
        with open(path, "rb") as file:
            content = json.load(file)
    except (OSError, ValueError):
        return None
    return content if isinstance(content, dict) else None


def size_of(path: str) -> Optional[int]:
    try:
        return os.path.getsize(path)
    except OSError:
        return None
