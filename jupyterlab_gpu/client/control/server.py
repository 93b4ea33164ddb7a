"""Takes other gpunb processes' requests, and gives each to its handler on a thread of its own."""

import contextlib
import hmac
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Mapping

from ..errors import Failure
from ..threads import in_background
from .addresses import ANSWER_SECONDS, OWN_ROLES, Address, folder
from .channel import Channel, Message

#: It ends with `channel.reply`, or by raising a Failure.
Handler = Callable[[Channel, Message], None]

_USES_PORTS = sys.platform == "win32"
_MOST_UNPROVEN = 64
_CHECK_SECONDS = 10


class ControlServer:
    def __init__(
        self,
        role: str,
        handlers: Mapping[str, Handler],
        build: str = "",
        on_request_end: Callable[[], None] = lambda: None,
    ) -> None:
        self.has_had_request = threading.Event()
        self._on_request_end = on_request_end
        self._role = role
        self._handlers = handlers
        self._build = build
        self._lock = threading.RLock()
        self._unproven = threading.Semaphore(_MOST_UNPROVEN)
        self._under_way = 0
        self._closed = False
        self._sign_of_life = contextlib.ExitStack()
        self._listen()
        OWN_ROLES[role] = self._connect_from_within

    def close_if(self, is_unneeded: Callable[[], bool]) -> bool:
        """Closes if that holds while no request is under way. None can slip in between."""
        with self._lock:
            if not self._under_way and is_unneeded():
                self.close()
            return self._closed

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop_listening()
            if OWN_ROLES.get(self._role) == self._connect_from_within:
                del OWN_ROLES[self._role]

    def _listen(self) -> None:
        path = folder() / f"{self._role}-{secrets.token_hex(4)}"
        place: str | int
        if sys.platform == "win32" or _USES_PORTS:
            self._sign_of_life.close()
            self._sign_of_life.enter_context(path.open("w"))  # see `Address.is_stale`
            self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
            place = self._listener.getsockname()[1]
        else:
            place = str(path)
            self._listener = socket.create_server(place, family=socket.AF_UNIX, backlog=128)
        self._listener.settimeout(_CHECK_SECONDS)
        proofs = secrets.token_hex(16), secrets.token_hex(16)
        self._address = Address(path.with_suffix(".json"), os.getpid(), place, *proofs, self._build)
        self._address.publish()
        in_background(self._accept, self._listener, self._address)

    def _stop_listening(self) -> None:
        self._sign_of_life.close()
        self._address.remove()
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes accept() on Linux
        self._listener.close()

    def _accept(self, listener: socket.socket, address: Address) -> None:
        while not self._closed and listener is self._listener:
            try:
                stream, _ = listener.accept()
            except TimeoutError:
                self._listen_again_if_removed()
            except OSError:
                time.sleep(0.05)  # out of descriptors, perhaps: do not spin
            else:
                self._start_serving(stream, address)

    def _listen_again_if_removed(self) -> None:
        """Listens anew if the address has been removed, as anything under /tmp may be."""
        with self._lock, contextlib.suppress(Failure, OSError):
            address, old = self._address, self._listener
            has_socket = isinstance(address.place, int) or os.path.exists(address.place)
            if not (self._closed or (has_socket and address.path.exists())):
                self._listen()
                address.remove()
                old.close()

    def _start_serving(self, stream: socket.socket, address: Address) -> None:
        if self._unproven.acquire(timeout=ANSWER_SECONDS):
            with contextlib.suppress(RuntimeError):  # at the limit on processes, which may pass
                in_background(self._serve_if_proven, Channel(stream), address, expect=(OSError,))
                return
            self._unproven.release()
        stream.close()

    def _connect_from_within(self) -> Channel:
        """For this process's own threads, which must never take it for dead or stuck."""
        ours, theirs = map(Channel, socket.socketpair())
        in_background(self._serve, ours, b"", expect=(OSError,))
        return theirs

    def _serve_if_proven(self, channel: Channel, address: Address) -> None:
        with channel:
            if self._is_proven(channel, address):
                self._serve(channel, address.answer.encode())

    def _serve(self, channel: Channel, greeting: bytes) -> None:
        with channel:
            with self._lock:
                if self._closed:
                    return
                self._under_way += 1
            try:
                if greeting:
                    self.has_had_request.set()
                    channel.socket.sendall(greeting)
                self._handle(channel, channel.receive())
            finally:
                with self._lock:
                    self._under_way -= 1
                self._on_request_end()

    def _is_proven(self, channel: Channel, address: Address) -> bool:
        try:
            channel.socket.settimeout(2)
            knock = channel.read(len(address.knock))
        finally:
            self._unproven.release()
        channel.socket.settimeout(None)
        return hmac.compare_digest(knock, address.knock.encode())

    def _handle(self, channel: Channel, request: Message) -> None:
        try:
            self._handlers.get(request["type"], _unknown)(channel, request)
        except Failure as failure:
            channel.fail(failure)


def _unknown(channel: Channel, request: Message) -> None:
    raise Failure(
        "An older gpunb is attached to that session, and cannot do this.",
        advice="Detach it, and attach again.",
    )
