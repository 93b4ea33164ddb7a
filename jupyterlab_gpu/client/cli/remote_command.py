"""Connects our stdin, stdout and terminal size to a command in the job, for `gpunb shell`."""

import contextlib
import json
import os
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import wait

from ...wire import protocol
from ...wire.relay import CHUNK
from ..threads import in_background
from ..tunnel.link import Link

_CTRL_C = b"\x03"
_CHUNKS_AHEAD = 256
_BROKEN_PIPE = 141  # as a shell reports SIGPIPE


class RemoteCommand:
    """This computer's end of an `exec` stream."""

    def __init__(self, link: Link, on_terminal: bool) -> None:
        self._link = link
        self._on_terminal = on_terminal
        self._ours, self._theirs = socket.socketpair()
        self._room = threading.Semaphore(_CHUNKS_AHEAD)
        self._sending = threading.Lock()

    def run(self, command: Sequence[str]) -> int | None:
        """Runs it, and returns its exit status, or None if the link or the session went first."""
        with self._ours:
            in_background(self._carry, expect=(OSError,))
            size, term = self._size(), os.environ.get("TERM", "xterm-256color")
            self._send_json(protocol.START, {"command": command, "size": size, "term": term})
            in_background(self._pass_input, expect=(OSError,))
            status = in_background(self._pass_output, expect=(OSError,))
            try:
                # Windows has no signal for a resize.
                while not wait([status], 0.2).done:
                    if size != (size := self._size()):
                        in_background(self._send_json, protocol.RESIZE, size, expect=(OSError,))
            finally:
                self._hang_up()
            return None if isinstance(status.exception(), OSError) else status.result()

    def _carry(self) -> None:
        with self._theirs:
            self._link.carry(self._link.open(protocol.EXEC), self._theirs)

    def _size(self) -> tuple[int, int] | None:
        if not self._on_terminal:
            return None
        try:
            columns, lines = os.get_terminal_size(1)
        except OSError:
            columns = lines = 0
        return lines or 24, columns or 80

    def _pass_input(self) -> None:
        data = b"."
        while data:
            try:
                data = os.read(0, CHUNK)
            except OSError:
                data = b""
            if self._on_terminal and _CTRL_C in data and not self._link.alive:
                self._hang_up()  # the only way out, as no key makes a signal here
            if not self._on_terminal:  # nobody types enough to fill a stream
                self._room.acquire()
            self._send(protocol.INPUT, data)

    def _pass_output(self) -> int | None:
        with self._ours.makefile("rb") as incoming:
            for kind, data in protocol.read_frames(incoming):
                if kind == protocol.EXIT:
                    return int(data)
                if kind == protocol.TAKEN:
                    self._room.release()
                try:
                    while data:
                        data = data[os.write(1 if kind == protocol.OUTPUT else 2, data) :]
                except BrokenPipeError:
                    return _BROKEN_PIPE
        return None

    def _send_json(self, kind: bytes, value: object) -> None:
        self._send(kind, json.dumps(value).encode())

    def _send(self, kind: bytes, data: bytes) -> None:
        with self._sending:
            self._ours.sendall(protocol.frame(kind, data))

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._ours.shutdown(socket.SHUT_RDWR)
