"""One open page, and what it and the server say to each other over the stream.

The server sends `history` once, then each `status` that is due, and `save` before a release.
The page sends `interval`, `active` while its user is there, and `saved` in answer to `save`.
src/statusstream.ts is the other end.
"""

import asyncio
import json
from typing import Callable, List, Optional

SAVE_SECONDS = 30.0
_FASTEST_SECONDS, _SLOWEST_SECONDS = 0.5, 60.0

Send = Callable[[str], "asyncio.Future[None]"]


class Page:
    """The server's side of one browser tab that has the sidebar."""

    def __init__(self, send: Send, on_active: Callable[[], None]) -> None:
        self.interval = _SLOWEST_SECONDS
        self._send = send
        self._on_active = on_active
        self._sent: "Optional[asyncio.Future[None]]" = None
        self._sent_at = float("-inf")
        self._saved: "Optional[asyncio.Future[List[str]]]" = None

    def send_status_if_due(self, message: str, now: float) -> None:
        """Sends the status if the page's interval has passed, and the last one has been sent.

        So nothing piles up for a laptop that has gone to sleep.
        """
        if now - self._sent_at >= self.interval * 0.9 and (self._sent is None or self._sent.done()):
            self._sent, self._sent_at = self._send(message), now

    def receive(self, text: str) -> bool:
        """Handles a message from the page, and returns whether it wants a status at once.

        Raises ValueError if the message is malformed.
        """
        try:
            message = json.loads(text)
            if message["type"] == "saved":
                self._finish_saving([str(failure) for failure in message["failures"]])
                return False
            if message["type"] == "active":
                self._on_active()
                return False
            self.interval = max(_FASTEST_SECONDS, min(_SLOWEST_SECONDS, message["seconds"]))
        except (KeyError, TypeError) as error:
            raise ValueError(text) from error
        self._sent_at = float("-inf")
        return True

    async def save(self) -> List[str]:
        """Has the page save its documents, and returns a reason for each failure."""
        if self._saved is None or self._saved.done():
            self._saved = asyncio.get_event_loop().create_future()
            self._send(json.dumps({"type": "save"}))
        saved = self._saved
        await asyncio.wait([saved], timeout=SAVE_SECONDS)
        self._finish_saving(["A browser tab did not answer, so it may have unsaved work."])
        return saved.result()

    def closed(self) -> None:
        self._finish_saving(["A browser tab lost its connection while it was saving."])

    def _finish_saving(self, failures: List[str]) -> None:
        if self._saved and not self._saved.done():
            self._saved.set_result(failures)
