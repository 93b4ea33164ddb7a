"""Commands and streams over a master, which may be another command's, or the user's own."""

import contextlib
import itertools
import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path

from ...cancellation import NEVER, Cancellation
from ...errors import Failure, tail
from ...threads import in_background
from ..connection import BASH, TURN_SECONDS, Connection, Lost, Output, Unreachable, no_room
from ..process import feed, started, streamed
from . import sockets
from .master import Master, MasterStarter
from .messages import Messages

_DECLINED = "Session open refused by peer"
# Nothing listens there. The refusal shows that the server is alive, and it starts no shell.
_NOWHERE = "127.0.0.1:1"
# With the usual size, ssh and gpunb wake each other so often that an upload is a fifth slower.
_SEND_BUFFER = 2**20


class OpenSSH(Connection):
    reaches_sockets = True

    def __init__(self, master: Master, starter: MasterStarter) -> None:
        self.host = starter.destination.name
        self.address = master.socket.path
        self._master = master
        self._use = None if master.users_own else sockets.MasterUse(master.socket.path)
        self._starter = starter
        self._workspace = sockets.new_workspace()
        self._forwards: dict[str, str] = {}  # the latest socket that leads to each end
        self._asked_for: list[str] = []  # every forward, as ssh's -L has it
        self._names = map(str, itertools.count())
        self._forwarding = threading.Lock()
        self._early_refusal: Future[str | None] | None = None

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        deadline = time.monotonic() + timeout
        while True:
            with started([*self._master.command("-T"), *BASH], script) as command:
                output = self._await(command, timeout, cancellation)
            if output.status == 255 and _DECLINED in output.stderr:
                self._wait_for_room(deadline)
            elif output.status < 0 or (output.status == 255 and not self.answers(5)):
                raise Lost(self.host)
            else:
                return output

    def shell(self) -> contextlib.AbstractContextManager[socket.socket]:
        deadline = time.monotonic() + TURN_SECONDS

        def wait_if_declined(errors: str) -> bool:
            if _DECLINED in errors:  # none of the stream has been read then
                self._wait_for_room(deadline)
            return _DECLINED in errors

        return streamed([*self._master.command("-T"), *BASH], again=wait_if_declined)

    def has_room(self) -> bool:
        """Whether the server lets this login run another command."""
        with contextlib.suppress(Unreachable):
            return feed([*self._master.command("-T"), "true"], b"", 60).status == 0
        return False

    def retries_promptly(self) -> bool:
        return super().retries_promptly() and not self._master.users_own

    def is_crowded(self) -> bool:
        return sockets.is_ours(str(self._crowded))

    def is_cut_off(self) -> bool:
        return self._master.socket.address() is None

    def dial(self, host: str, port: int) -> socket.socket:
        return self._dial(f"[{host}]:{port}")

    def dial_socket(self, path: str) -> socket.socket:
        return self._dial(path)

    @contextlib.contextmanager
    def probe(self) -> Iterator[Future[bool]]:
        with started(self._master.command("-W", _NOWHERE)) as knock:
            yield in_background(lambda: _DECLINED in knock.result().stderr, expect=(OSError,))

    def hop(self, node: str) -> Connection:
        hop = OpenSSH(self._starter.hop(self._master, node, self._own_workspace()), self._starter)
        # Until it has run a command, ssh delays small packets. The node may not let us run one.
        with contextlib.suppress(Unreachable):
            feed([*hop._master.command("-T"), "true"], b"", 5)
        return hop

    def ask_about_forwarding_early(self) -> None:
        """Has a new login find its `forwarding_refusal` while its first command runs."""
        if messages := self._master.messages:
            self._early_refusal = in_background(self._refusal_in, messages, expect=(Lost, OSError))

    def forwarding_refusal(self) -> str | None:
        early, self._early_refusal = self._early_refusal, None
        if early and not early.exception():
            return early.result()
        if self._master.messages:
            return self._refusal_in(self._master.messages)
        # We cannot hear this master, so ask for a port that is open: the server's own.
        ends = self.run(b'echo "<$SSH_CONNECTION>"', 60).stdout
        server = re.search(r"<\S+ \d+ (\S+) (\d+)>", ends)
        if not server:
            return None
        hosts = ("localhost", server[1])
        if all(self._is_declined(f"[{host}]:{server[2]}") for host in hosts):
            return "A stream to the server's own port was administratively prohibited."
        return None

    def end_after_use(self) -> None:
        if self._use:
            self._use.mark_to_end()

    def close(self) -> None:
        with self._forwarding:
            cancel = [word for forward in self._asked_for for word in ("-L", forward)]
            self._forwards, self._asked_for = {}, []
            use, self._use = self._use, None
        with contextlib.suppress(Unreachable):
            if use and use.end(self._master.private):
                feed(self._master.command("-O", "exit"), b"", 5)
            elif cancel:
                feed(self._master.command("-O", "cancel", *cancel), b"", 5)
            if self._is_nameless():  # no later command could share it
                feed(self._master.command("-O", "stop"), b"", 5)
        self._master.socket.close()
        if sockets.is_ours(self._workspace):
            shutil.rmtree(self._workspace, ignore_errors=True)

    @property
    def _crowded(self) -> Path:
        return Path(self._workspace).with_name(f"{Path(self._master.socket.path).name}.crowded")

    def _is_nameless(self) -> bool:
        """Whether this is one of gpunb's shared masters, and its socket has been removed."""
        master = self._master
        return not (master.private or master.users_own or sockets.is_ours(master.socket.path))

    def _own_workspace(self) -> str:
        """The folder for our forwards, or a new one if that has been removed."""
        if not sockets.is_ours(self._workspace):
            self._workspace = sockets.new_workspace()
        return self._workspace

    def _wait_for_room(self, deadline: float) -> None:
        """Pauses, and tells other commands that we wait. Under MaxSessions 1, they take turns."""
        if time.monotonic() > deadline:
            raise no_room(self.host, _DECLINED)
        if sockets.is_ours(self._workspace):
            with contextlib.suppress(OSError):
                self._crowded.touch()
        time.sleep(0.1)

    def _refusal_in(self, messages: Messages) -> str | None:
        """Opens a stream, as `-O forward` always succeeds. Only the master hears why it failed."""
        messages.take()
        if not self.answers(30):
            raise Lost(self.host)
        said = messages.take("open failed", 2)
        return tail(said, 1) if "administratively prohibited" in said else None

    def _is_declined(self, end: str) -> bool:
        with started(self._master.command("-W", end)) as knock:
            return _DECLINED in self._await(knock, 60).stderr

    def _dial(self, end: str) -> socket.socket:
        stream = socket.socket(socket.AF_UNIX)
        try:
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
            stream.connect(self._forward(end))
        except BaseException:
            stream.close()
            raise
        return stream

    def _forward(self, end: str) -> str:
        """A socket in our private folder that leads there; a TCP port would be anyone's."""
        with self._forwarding:
            if not (end in self._forwards and sockets.is_ours(self._forwards[end])):
                try:
                    path = os.path.join(self._own_workspace(), next(self._names))
                    forward = f"{path}:{end}"
                    asked = feed(self._master.command("-O", "forward", "-L", forward), b"", 9)
                except Failure as error:
                    raise ConnectionError(error.what) from error
                if asked.status != 0:
                    raise ConnectionError(asked.stderr.strip())
                self._forwards[end] = path
                self._asked_for.append(forward)
            return self._forwards[end]
