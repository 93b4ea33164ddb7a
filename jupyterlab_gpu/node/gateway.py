"""The session's one port on the cluster's network: mutual TLS in front of all that it serves."""

import contextlib
import selectors
import socket
import ssl
import threading
import time
from collections import OrderedDict
from typing import Callable, Mapping

from ..wire import protocol
from ..wire.relay import send_promptly
from .threads import keep_running, log

Target = Callable[[socket.socket, protocol.Header], None]

# Anyone on the cluster can connect, so what an unproven peer may hold is bounded.
MAX_HANDSHAKES = 128
HANDSHAKE_SECONDS = 30.0


class Gateway:
    """Accepts streams, and hands each to the target that it names.

    Handshakes share one thread. Only a peer that has proved itself gets a thread of its own.
    """

    def __init__(
        self, listener: socket.socket, context: ssl.SSLContext, targets: Mapping[str, Target]
    ) -> None:
        self._listener = listener
        self._context = context
        self._targets = targets
        self._selector = selectors.DefaultSelector()
        self._deadlines: "OrderedDict[ssl.SSLSocket, float]" = OrderedDict()
        self._quiet_until = 0.0

    def start(self) -> None:
        self._listener.setblocking(False)
        self._selector.register(self._listener, selectors.EVENT_READ)
        keep_running("The gateway", self._admit)

    def _admit(self) -> None:
        while True:
            for key, _ in self._selector.select(timeout=1 if self._deadlines else None):
                if key.fileobj is self._listener:
                    self._accept()
                else:
                    self._shake_hands(key.data)
            self._drop_oldest()

    def _accept(self) -> None:
        try:
            peer, _ = self._listener.accept()
        except OSError:
            time.sleep(0.01)  # out of descriptors, perhaps: do not spin
            return
        # Wrapping takes the descriptor over, so leaving `peer` closes it only on failure.
        with peer, contextlib.suppress(OSError, ValueError):
            peer.setblocking(False)
            send_promptly(peer)
            stream = self._context.wrap_socket(
                peer, server_side=True, do_handshake_on_connect=False
            )
            self._selector.register(stream, selectors.EVENT_READ, stream)
            self._deadlines[stream] = time.monotonic() + HANDSHAKE_SECONDS

    def _shake_hands(self, stream: ssl.SSLSocket) -> None:
        try:
            stream.do_handshake()
        except ssl.SSLWantReadError:
            self._selector.modify(stream, selectors.EVENT_READ, stream)
        except ssl.SSLWantWriteError:
            self._selector.modify(stream, selectors.EVENT_WRITE, stream)
        except OSError:
            self._forget(stream).close()
        else:
            self._hand_over(self._forget(stream))

    def _hand_over(self, stream: ssl.SSLSocket) -> None:
        try:
            threading.Thread(target=self._serve, args=(stream,), daemon=True).start()
        except RuntimeError:
            stream.close()
            if time.monotonic() > self._quiet_until:
                self._quiet_until = time.monotonic() + 60
                log("A connection was refused, as the job is at its limit on processes.")

    def _drop_oldest(self) -> None:
        for stream, deadline in list(self._deadlines.items()):
            if len(self._deadlines) <= MAX_HANDSHAKES and time.monotonic() < deadline:
                return
            self._forget(stream).close()

    def _forget(self, stream: ssl.SSLSocket) -> ssl.SSLSocket:
        self._selector.unregister(stream)
        del self._deadlines[stream]
        return stream

    def _serve(self, stream: ssl.SSLSocket) -> None:
        with stream, contextlib.suppress(OSError):
            stream.settimeout(HANDSHAKE_SECONDS)
            header = protocol.read_header(stream)
            stream.settimeout(None)
            if header.get("target") in self._targets:
                self._targets[header["target"]](stream, header)
