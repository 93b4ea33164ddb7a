"""A subscription of our own to a kernel's output, which stays when every page has gone.

A kernel never waits for a subscriber, so nothing here can hold one up.
"""

import contextlib
from datetime import datetime, timedelta, timezone
from typing import Any, List

from jupyter_client.jsonutil import parse_date

from ...cells import run as runs
from .messages import KernelRuns, now

_WANTED = (*runs.OUTPUTS, runs.UPDATE, "execute_input", "status", "comm_msg")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# The default of 1,000 would lose part of a burst whenever the server is busy for a moment.
_LONGEST_QUEUE = 20_000


class Tap:
    def __init__(self, manager: Any, kernel: KernelRuns) -> None:
        self.kernel = kernel
        self.messages = self.bytes = 0  # heard since the caller last reset them
        self._manager = manager
        self._process = self._current_process()
        self._subscribe()

    def check(self) -> None:
        """Notices a restart, of which a kernel that is killed says nothing."""
        process = self._current_process()
        if process != self._process:
            self.drain()
            self.kernel.lose()
            self._process = process
        if self._manager.ports != self._ports:
            self._stream.close()
            self._subscribe()

    def drain(self) -> None:
        self._stream.flush(limit=_LONGEST_QUEUE)

    def close(self) -> None:
        self.drain()
        self._stream.close()
        self.kernel.lose()

    def _subscribe(self) -> None:
        self._ports = list(self._manager.ports)
        self._stream = self._manager.connect_iopub()
        self._stream.socket.rcvhwm = _LONGEST_QUEUE
        self._stream.on_recv(self._hear)

    def _current_process(self) -> Any:
        return getattr(getattr(self._manager, "provisioner", None), "pid", None)

    def _hear(self, frames: List[bytes]) -> None:
        self.messages += 1
        self.bytes += sum(map(len, frames))
        session = self._manager.session
        # A kernel may send anything, and a page would ignore what makes no sense too.
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            _, header, parent, _, content, *_ = session.feed_identities(frames)[1]
            header = session.unpack(header)
            kind = header["msg_type"]
            if kind in _WANTED and (kind != "comm_msg" or b'"msg_id"' in content):
                at, run = _microseconds(header.get("date")), session.unpack(parent).get("msg_id")
                self.kernel.hear(kind, at, run, session.unpack(content))


def _microseconds(date: Any) -> int:
    """Exactly as src/missed/record.ts counts them."""
    parsed = parse_date(date)
    return (parsed - _EPOCH) // timedelta(microseconds=1) if isinstance(parsed, datetime) else now()
