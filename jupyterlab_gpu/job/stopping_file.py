"""The file by which the Jupyter server tells the supervisor that it has begun to stop.

It is named by the server's port, as the user may start another Jupyter inside the session.
"""

import contextlib
import os


def mark_stopping(runtime: str, port: int) -> None:
    """`runtime` is the session's private folder on the node."""
    with contextlib.suppress(OSError):
        open(_path(runtime, port), "w").close()


def is_stopping(runtime: str, port: int) -> bool:
    return os.path.exists(_path(runtime, port))


def _path(runtime: str, port: int) -> str:
    return os.path.join(runtime, f"stopping-{port}")
