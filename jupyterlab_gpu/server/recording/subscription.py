"""Receives a kernel's output on a connection of our own, which stays when every page has gone.

A kernel never waits for a subscriber, so nothing here can hold one up.
"""

import contextlib
import logging
from typing import Any, List, Optional, Set, Tuple

from ...cells.run import OUTPUTS, UPDATE, Content
from ..kernel_process import pid_of
from . import dates
from .kernel_runs import COMMS, KernelRuns

_RECORDED_KINDS = (*OUTPUTS, UPDATE, "execute_input", "status", *COMMS)
# The default of 1,000 would lose part of a burst whenever the server is busy for a moment.
_MAX_QUEUED_MESSAGES = 20_000


class OutputSubscription:
    """Subscribes to one kernel's IOPub channel, and passes its messages to `runs`."""

    def __init__(self, manager: Any, runs: KernelRuns, log: logging.Logger) -> None:
        self.runs = runs
        self.messages = self.bytes = 0  # received since the caller last reset them
        self.session = manager.session
        self.kernel_session = ""  # the id with which the kernel signs its headers
        self.last_message_at = 0
        #: Whether it has said "idle" while busy, as other threads do. The caller resets it.
        self.seems_idle = False
        self._busy_with: Set[str] = set()  # requests
        self._manager = manager
        self._log = log
        self._has_logged_failure = False
        self._pid = pid_of(manager)
        self._subscribe()

    @property
    def is_busy(self) -> bool:
        """Whether it runs code. Its last status does not say, as other threads send them too."""
        return bool(self._busy_with)

    def check_for_restart(self) -> None:
        """Ends the old runs if the kernel's process changed, and resubscribes if its ports did.

        This has to be polled, because a kernel that is killed sends no message.
        """
        pid = pid_of(self._manager)
        if pid != self._pid:
            self.drain()
            self.runs.on_kernel_exit()
            self._busy_with.clear()
            self._pid = pid
        if self._manager.ports != self._ports:
            self._stream.close()
            self._subscribe()

    def drain(self) -> None:
        """Handles the messages that have already arrived, without waiting for more."""
        self._stream.flush(limit=_MAX_QUEUED_MESSAGES)

    def close(self) -> None:
        self.drain()
        self._stream.close()
        self.runs.on_kernel_exit()

    def _subscribe(self) -> None:
        self._ports = list(self._manager.ports)
        self._stream = self._manager.connect_iopub()
        self._stream.socket.rcvhwm = _MAX_QUEUED_MESSAGES
        self._stream.on_recv(self._on_frames)

    def _on_frames(self, frames: List[bytes]) -> None:
        self.messages += 1
        self.bytes += sum(map(len, frames))
        message = self._decode(frames)
        if message is None:
            return
        try:
            self.runs.on_message(*message)
        except Exception:
            if not self._has_logged_failure:  # the same may happen thousands of times a second
                self._has_logged_failure = True
                self._log.exception("Some of a kernel's output could not be recorded.")

    def _decode(
        self, frames: List[bytes]
    ) -> Optional[Tuple[str, int, str, Content, str, List[bytes]]]:
        """A message as `KernelRuns.on_message` takes it. None if it is not one to record."""
        unpack = self.session.unpack
        # A kernel may send anything, and a page would ignore what makes no sense too.
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
            _, header, parent, _, content, *buffers = self.session.feed_identities(frames)[1]
            header = unpack(header)
            kind = header["msg_type"]
            if kind in _RECORDED_KINDS and (kind != "comm_msg" or b'"state"' in content):
                parent, content = unpack(parent), unpack(content)
                at = dates.from_header(header.get("date"))
                self.last_message_at = max(self.last_message_at, at)
                if kind == "status":
                    self._note_status(header, parent, content["execution_state"])
                return kind, at, parent.get("msg_id"), content, parent.get("session"), buffers
        return None

    def _note_status(self, header: Content, parent: Content, state: str) -> None:
        self.kernel_session = header.get("session", "")
        if state == "busy" and parent.get("msg_type") in ("execute_request", "comm_msg"):
            self._busy_with.add(parent["msg_id"])
        else:
            self._busy_with.discard(parent.get("msg_id", ""))
            self.seems_idle |= state == "idle" and self.is_busy
