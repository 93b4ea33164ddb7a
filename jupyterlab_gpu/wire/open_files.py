"""Keeps each end of the tunnel within its limit on open files."""

import contextlib
import sys
import threading
from importlib.util import find_spec

_MOST = 10240  # macOS refuses more, whatever its hard limit says
_SPARE = 192  # for all else that the process opens, such as the gateway's handshakes

if sys.platform == "win32" or not find_spec("resource"):

    def limit() -> int:
        return _MOST

    def raise_limit() -> None:
        """Windows has no such limit on sockets."""

else:
    import resource

    def limit() -> int:
        return resource.getrlimit(resource.RLIMIT_NOFILE)[0]

    def raise_limit() -> None:
        """Raises the soft limit, which is often 256 or 1024, towards the hard one."""
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST if hard == resource.RLIM_INFINITY else min(hard, _MOST)
        if 0 <= soft < wanted:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


#: The soft limit that this process started with.
ORIGINAL = limit()


class Room:
    """Counts connections, so that they never take the files that the process itself needs."""

    def __init__(self, files_each: int) -> None:
        self._limit = limit() if limit() > 0 else _MOST
        self._size = (self._limit - min(_SPARE, self._limit // 4)) // files_each
        self._free = threading.Semaphore(self._size)

    def enter(self) -> bool:
        """Takes a place if there is one. The caller must then `leave`."""
        return self._free.acquire(blocking=False)

    def leave(self) -> None:
        self._free.release()

    def warning(self, where: str) -> str:
        return (
            f"Connections are being refused: {self._size} are open, which is all that the limit of "
            f"{self._limit} open files {where} allows. Close some, or raise 'ulimit -Hn' there."
        )
