"""Names a notebook in a way that holds in another job or session, which may have another root."""

import os
from typing import Any


def absolute_path(server: Any, path: str) -> str:
    """The file that a path in Jupyter's API stands for."""
    return os.path.normpath(os.path.join(os.path.realpath(server.root_dir), path.lstrip("/")))
