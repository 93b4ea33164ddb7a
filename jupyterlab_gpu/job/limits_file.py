"""The file by which a notebook's supervisor shows the job's limits to Jupyter and its kernels."""

import contextlib
import os
from typing import Optional

from .. import proc
from ..record.contents import to_json
from ..record.typed_json import read_json
from .current import Limits


def write_limits(runtime: str, limits: Limits) -> None:
    """`runtime` is the session's private folder on the node."""
    path = os.path.join(runtime, "limits")
    with contextlib.suppress(OSError):
        with open(path + ".new", "w") as file:
            file.write(to_json(limits))
        os.rename(path + ".new", path)


def read_limits(runtime: str) -> Optional[Limits]:
    return read_json(Limits, proc.read(os.path.join(runtime, "limits")))
