"""Reads what an ssh master, its jump hosts and its ProxyCommand write to stderr."""

import contextlib
import logging
import os
import re
import selectors
import threading
from collections import deque
from collections.abc import Callable

from ...threads import in_background

log = logging.getLogger(__name__)

#: Shows the user what ssh says during a login. With none, the login may not prompt.
Echo = Callable[[str], None]

# ssh writes whole lines. Part of one that nothing follows for this long is a proxy's question.
_QUESTION_SECONDS = 0.2
_CHATTER = re.compile(
    r"debug\d: |OpenSSH_|Authenticated (to|using|with) |Killed by signal|Transferred: |Bytes per "
    r"|kex_exchange_identification: Connection closed|Connection closed by UNKNOWN"
)


class Messages:
    """What a master says: shown during the login, and kept afterwards."""

    def __init__(self, stream: int, echo: Echo | None) -> None:
        """Reads the file descriptor `stream` to its end, and then closes it."""
        #: Whether a server is waiting to hear who we are. Only -v tells.
        self.authenticating = False
        self._echo = echo
        self._lines: deque[str] = deque(maxlen=30)
        self._news = threading.Condition()
        self.ended = in_background(self._listen, stream)

    def take(self, awaited: str = "", seconds: float = 0) -> str:
        """Returns all that it has said since the last call, as soon as `awaited` is in it."""
        with self._news:
            self._news.wait_for(lambda: awaited in "".join(self._lines), seconds)
            said, self._echo = "".join(self._lines), None
            self._lines.clear()
        return said

    def _listen(self, stream: int) -> None:
        unfinished = b""
        with open(stream, "rb"), selectors.DefaultSelector() as more, contextlib.suppress(OSError):
            more.register(stream, selectors.EVENT_READ)
            while data := os.read(stream, 4096):  # on Linux, a terminal ends with an OSError
                *lines, unfinished = (unfinished + data).replace(b"\r", b"").split(b"\n")
                for line in lines:
                    self._add_line(line.decode(errors="replace") + "\n")
                if unfinished and not more.select(_QUESTION_SECONDS):
                    self._add_line(unfinished.decode(errors="replace"))
                    unfinished = b""
        if unfinished:
            self._add_line(unfinished.decode(errors="replace"))

    def _add_line(self, line: str) -> None:
        if step := re.search("(SERVICE_ACCEPT received)|Authenticat(ed to|ion succeeded)", line):
            self.authenticating = bool(step[1])
        if not _CHATTER.match(line):
            with self._news:
                self._lines.append(line)
                self._news.notify_all()
                (self._echo or _log_message)(line)


def _log_message(text: str) -> None:
    log.debug("ssh: %s", text.strip())
