"""Has every page save its documents before the server stops, and tells it why it is stopping."""

import asyncio
import collections
import os
import signal
from typing import Any, List, Optional, Set

from jupyter_server.auth.decorator import authorized
from jupyter_server.services.shutdown import ShutdownHandler
from jupyter_server.utils import url_path_join
from tornado import web

from ..job.allocation import Allocation
from ..record import files, variables
from ..record.folder import Folder
from .futures import log_failure
from .page import Page

# The reaper kills the server 5 seconds after SIGTERM, and the kernels have to stop in that time.
_SIGNAL_SECONDS = 2.5
_SHUTDOWN_SECONDS = 10.0
_SEND_SECONDS = 0.5
_AT_THE_LIMIT_SECONDS = 2


class Farewell:
    """What the server says to its pages at the end. Each is told once, and all the same reason."""

    def __init__(self, pages: Set[Page]) -> None:
        self.reason: Optional[str] = None
        self._pages = pages

    async def save(self, seconds: float) -> List[str]:
        """Has every page save. Returns the reasons for the failures."""
        saved = await asyncio.gather(*(page.save(seconds) for page in self._untold()))
        counts = collections.Counter(failure for page in saved for failure in set(page))
        return sorted(text + f" (in {n} tabs)" * (n > 1) for text, n in counts.items())

    async def tell(self, reason: str) -> None:
        self.reason = self.reason or reason
        sending = [page.tell_ending(self.reason) for page in self._untold()]
        if sending:
            await asyncio.wait(sending, timeout=_SEND_SECONDS)

    async def save_and_tell(self, reason: Optional[str], seconds: float) -> None:
        self.reason = self.reason or reason
        await self.save(seconds)
        if self.reason:
            await self.tell(self.reason)

    def _untold(self) -> List[Page]:
        return [page for page in self._pages if not page.knows_ending]


def say_before_stopping(server: Any, farewell: Farewell, allocation: Allocation) -> None:
    """Puts the farewell before the server's own ways to stop: a signal, and File > Shut Down.

    Outside a session the pages only save, since a server may come back at the same address.
    """
    stop, stopping = server.stop, False

    async def save_then_stop(from_signal: bool) -> None:
        try:
            reason = _reason_for_stop(allocation, from_signal) if allocation.in_session else None
            await farewell.save_and_tell(reason, _SIGNAL_SECONDS)
        finally:
            stop()

    def begin(from_signal: bool) -> None:
        nonlocal stopping
        if not stopping:  # the scheduler and the reaper may each send a signal
            stopping = True
            saving = asyncio.ensure_future(save_then_stop(from_signal))
            log_failure(saving, server.log, "Open documents could not be saved.")

    def stop_soon(from_signal: bool = False) -> None:
        if getattr(server, "io_loop", None):
            server.io_loop.asyncio_loop.call_soon_threadsafe(begin, from_signal)
        else:
            stop(from_signal)

    class SavingShutdownHandler(ShutdownHandler):
        @web.authenticated
        @authorized
        async def post(self) -> None:
            reason = "shutdown" if allocation.in_session else None
            await farewell.save_and_tell(reason, _SHUTDOWN_SECONDS)
            await super().post()  # type: ignore[misc]

    server.stop = stop_soon
    _handle_sigterm_on_the_loop(server)
    route = url_path_join(server.base_url, "api/shutdown")
    server.web_app.add_handlers(".*$", [(route, SavingShutdownHandler)])


def _handle_sigterm_on_the_loop(server: Any) -> None:
    """Defers Jupyter's SIGTERM handler to the event loop.

    That handler begins by logging, which raises if the signal interrupts another line of the log.
    """
    handler = signal.getsignal(signal.SIGTERM)
    if callable(handler) and getattr(server, "io_loop", None):
        soon = server.io_loop.asyncio_loop.call_soon_threadsafe
        signal.signal(signal.SIGTERM, lambda number, frame: soon(handler, number, frame))


def _reason_for_stop(allocation: Allocation, from_signal: bool) -> str:
    if Folder(os.environ[variables.SESSION_DIR]).has(files.STOP):
        return "stopped"
    if not from_signal:
        return "shutdown"
    left = (allocation.describe() or {}).get("time_left")
    return "time-limit" if left is not None and left <= _AT_THE_LIMIT_SECONDS else "signal"
