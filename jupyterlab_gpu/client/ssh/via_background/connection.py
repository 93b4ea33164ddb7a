"""Commands and streams over a login that the background process holds. Each is a request to it."""

import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import asdict
from typing import TypeVar

from ...cancellation import NEVER, Cancellation
from ...control import background
from ...control.addresses import ANSWER_SECONDS
from ...control.channel import Channel, FailureElsewhere, Message
from ...errors import Failure
from ...threads import in_background
from ..connection import Connection, HungUp, Lost, Output, Refused, Unreachable
from ..destination import Destination

T = TypeVar("T")


class BackgroundConnection(Connection):
    def __init__(self, login: str, to: Destination) -> None:
        """Becomes one of the login's users, until it is closed or this process dies."""
        self.host = to.name
        self.address = login
        self._to = to
        with as_login_failures(self.host), ExitStack() as on_failure:
            if not (channel := background.reach_if_running()):
                raise Lost(self.host)
            self._use = on_failure.enter_context(channel)
            self._pid = self._use.ask("use", login=login)["pid"]
            self._use.socket.setblocking(False)
            on_failure.pop_all()

    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        def execute(channel: Channel) -> Output:
            channel.send("run", login=self.address, size=len(script), seconds=timeout)
            channel.socket.sendall(script)
            return Output(**channel.await_reply())

        with self._started(execute) as command:
            return self._await(command, timeout, cancellation)

    def shell(self) -> socket.socket:
        with as_login_failures(self.host):
            return self._stream("shell")

    def dial(self, host: str, port: int) -> socket.socket:
        return self._stream("dial", host=host, port=port)

    def probe(self) -> AbstractContextManager[Future[bool]]:
        def knock(channel: Channel) -> bool:
            return bool(channel.ask("probe", login=self.address)["answers"])

        return self._started(knock, if_lost=False)

    def hop(self, node: str) -> Connection:
        to = self._to.for_another_process()
        with as_login_failures(self.host), self._connect() as channel:
            made = channel.ask("hop", login=self.address, node=node, to=asdict(to))
            return BackgroundConnection(made["login"], to.for_node(node))

    def forwarding_refusal(self) -> str | None:
        refusal: str | None = self._ask("forwarding_refusal")["refusal"]
        return refusal

    def is_crowded(self) -> bool:
        with suppress(Unreachable):
            return bool(self._ask("is_crowded")["is_crowded"])
        return False

    def end_after_use(self) -> None:
        with suppress(OSError):
            self._use.send("end_after_use")

    def close(self) -> None:
        self._use.socket.close()

    def _stream(self, request: str, **fields: object) -> socket.socket:
        with ExitStack() as on_failure:
            channel = on_failure.enter_context(self._connect())
            try:
                channel.ask(request, login=self.address, **fields)
            except Failure as failure:
                raise ConnectionError(failure.what) from failure
            on_failure.pop_all()
        return channel.socket

    def _ask(self, request: str) -> Message:
        with as_login_failures(self.host), self._connect() as channel:
            return channel.ask(request, login=self.address)

    @contextmanager
    def _started(
        self, request: Callable[[Channel], T], if_lost: T | None = None
    ) -> Iterator[Future[T]]:
        """Makes a request on another thread, and withdraws it at the end of the block."""
        over: Future[None] = Future()

        def make() -> T:
            try:
                with as_login_failures(self.host), self._connect() as channel:
                    over.add_done_callback(lambda _: channel.hang_up())
                    return request(channel)
            except Lost:
                if if_lost is None:
                    raise
                return if_lost

        try:
            yield in_background(make, expect=(Unreachable,))
        finally:
            over.set_result(None)

    def _connect(self) -> Channel:
        """Opens a channel. If the process's address has been removed, it waits for the new one."""
        deadline = time.monotonic() + ANSWER_SECONDS
        while self._is_in_use() and time.monotonic() < deadline:
            if channel := background.reach_process(self._pid):
                return channel
            time.sleep(0.1)
        raise ConnectionError("the login has been closed, or the background process has gone")

    def _is_in_use(self) -> bool:
        try:
            return bool(self._use.socket.recv(1))
        except OSError as error:
            return isinstance(error, BlockingIOError)


@contextmanager
def as_login_failures(host: str) -> Iterator[None]:
    """Gives the background process's failures their own kinds again. Its death is a loss."""
    try:
        yield
    except OSError as error:
        raise Lost(host) from error
    except FailureElsewhere as failure:
        if restored := failure.as_one_of(Refused, HungUp, Unreachable):
            raise restored from None
        raise Lost(host) from failure
