"""Makes the session's private folder on the node, for Jupyter's files and kernels' sockets."""

import os
import shutil
import socket
import tempfile

from .exceptions import SessionFailed

# A socket's path ends at 103 bytes on macOS and 107 on Linux; ours adds 66 to its parent's.
_LONGEST_PARENT = 37
# A full disk still takes a folder and a socket. Jupyter's files and its kernels' need this much.
_ROOM = 128 * 1024


def make_runtime_folder() -> str:
    """Makes it in the first temporary folder that has room and takes a socket. Returns its path.

    TMPDIR comes first because schedulers that set it also remove it after a killed job.
    """
    refusals = []
    for parent in dict.fromkeys((os.environ.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm")):
        if parent and len(os.fsencode(parent)) <= _LONGEST_PARENT:
            try:
                return _usable_folder(os.path.abspath(parent))
            except OSError as error:
                refusals.append(f"{parent}: {error.strerror}")
    raise SessionFailed(
        f"This node has no usable temporary folder ({'; '.join(refusals)}).",
        "Try again, on another node if you can, and tell the site.",
    )


def _usable_folder(parent: str) -> str:
    folder = tempfile.mkdtemp(prefix="gpunb-", dir=parent)
    trial = os.path.join(folder, "trial")
    try:
        with open(trial, "wb") as file:
            file.write(os.urandom(_ROOM))
        os.unlink(trial)
        with socket.socket(socket.AF_UNIX) as probe:
            probe.bind(trial)
        os.unlink(trial)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder
