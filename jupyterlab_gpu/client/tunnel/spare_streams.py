"""Streams that are opened just ahead of need, as each takes two round trips to open."""

import contextlib
import ssl
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from ..threads import in_background

#: A browser's six connections to one host, and a page's first websockets.
COUNT = 8
# A stream's handshake is what shows that its link works, so an old one would show nothing.
_SECONDS = 5


class SpareStreams:
    def __init__(self, open_one: Callable[[], ssl.SSLSocket]) -> None:
        self._open_one = open_one
        self._spares: deque[Future[ssl.SSLSocket]] = deque()

    def prepare(self) -> None:
        """Starts to open enough for a page's load. Those that are not taken soon are closed."""
        for _ in range(COUNT - len(self._spares)):
            spare = in_background(self._open_one, expect=(OSError,))
            self._spares.append(spare)
            in_background(self._expire, spare)

    def take(self) -> ssl.SSLSocket:
        """The first spare, which may still be opening, or else a new stream. Raises OSError."""
        try:
            spare = self._spares.popleft()
        except IndexError:
            return self._open_one()
        return spare.result()

    def _expire(self, spare: Future[ssl.SSLSocket]) -> None:
        time.sleep(_SECONDS)
        with contextlib.suppress(ValueError, IndexError, OSError):  # taken, or never opened
            self._spares.remove(spare)
            spare.result().close()
