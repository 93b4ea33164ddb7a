"""Makes the session's private folder on the node, for Jupyter's files and kernels' sockets."""

import contextlib
import os
import socket
import tempfile

from .exceptions import SessionFailed

# A socket's path ends at 103 bytes on macOS and 107 on Linux; ours adds 66 to its parent's.
_LONGEST_PARENT = 37


def make_runtime_folder() -> str:
    """Makes it in the first temporary folder that can hold a socket, and returns its path.

    TMPDIR comes first because schedulers that set it also remove it after a killed job.
    """
    for parent in (os.environ.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"):
        if parent and len(os.fsencode(parent)) <= _LONGEST_PARENT:
            with contextlib.suppress(OSError):
                return _folder_for_sockets(os.path.abspath(parent))
    raise SessionFailed(
        "This node has no writable temporary folder.",
        "Try again, on another node if you can, and tell the site that /tmp is full or closed.",
    )


def _folder_for_sockets(parent: str) -> str:
    folder = tempfile.mkdtemp(prefix="gpunb-", dir=parent)
    trial = os.path.join(folder, "trial")
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.bind(trial)
        os.unlink(trial)
    except OSError:
        os.rmdir(folder)
        raise
    return folder
