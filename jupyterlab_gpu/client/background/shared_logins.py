"""Holds paramiko's logins for other commands, as ssh's ControlMaster holds OpenSSH's.

ssh/via_background/ is the other end. A request lasts until its command closes the channel, so
whatever a command has begun ends with it, even if it is killed.
"""

import os
import queue
import shutil
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from ..control.channel import Channel, Message
from ..control.server import Handler
from ..errors import Failure
from ..prompter import Nobody
from ..ssh.connection import Lost
from ..ssh.destination import Destination
from ..threads import in_background
from .shared_login import SharedLogin

if TYPE_CHECKING:  # a process that holds only OpenSSH's logins is spared paramiko's memory
    from ..ssh.paramiko.connection import Paramiko


class SharedLogins:
    def __init__(self, on_change: Callable[[], None]) -> None:
        """`on_change` is told when `is_empty` may have become true."""
        self.handlers: dict[str, Handler] = {
            "logins": self._list,
            "log_in": self._log_in,
            "hop": self._hop,
            "use": self._use,
            "run": self._run,
            "shell": self._shell,
            "dial": self._dial,
            "probe": self._probe,
            "forwarding_refusal": self._forwarding_refusal,
            "is_crowded": self._is_crowded,
        }
        self._on_change = on_change
        self._logins: dict[str, SharedLogin] = {}

    def is_empty(self) -> bool:
        return not self._logins

    def _list(self, channel: Channel, _: Message) -> None:
        """Tells where each login that may be shared leads, with the newest last."""
        logins = list(self._logins.values())
        channel.reply(places={each.id: each.place for each in logins if each.can_be_shared})

    def _log_in(self, channel: Channel, request: Message) -> None:
        if shutil.which("ssh"):
            # paramiko would load these 5 MB for an ssh config's `Match exec`, which ssh reads here.
            sys.modules.setdefault("invoke", None)  # type: ignore[arg-type]
        from ..ssh.paramiko import Keys, connect

        hops = [Destination(**hop) for hop in request["hops"]]
        earlier = self._logins.get(request["replaces"])
        keys = earlier.connection.keys if earlier else Keys()
        command = _Command(channel)
        prompter = command if request["may_prompt"] else None

        def log_in() -> None:
            connection = connect(hops, keys, prompter, command.gone)
            self._hand_over(connection, hops[-1].key, request["share_seconds"], command)

        command.attend(log_in)

    def _hop(self, channel: Channel, request: Message) -> None:
        through, command = self._find(request).connection, _Command(channel)

        def log_in() -> None:
            connection = through.hop_as(Destination(**request["to"]).for_node(request["node"]))
            self._hand_over(connection, request["node"], 0, command)

        command.attend(log_in)

    def _hand_over(
        self, connection: "Paramiko", place: str, seconds: float, command: "_Command"
    ) -> None:
        """Keeps a new login until the command has had the time to become its user."""
        login = SharedLogin(connection, place, seconds)
        with login.in_use():
            self._logins[login.id] = login
            in_background(self._keep, login)
            command.channel.reply(login=login.id)
            command.gone.result()

    def _keep(self, login: SharedLogin) -> None:
        login.await_disuse()
        del self._logins[login.id]
        login.connection.close()
        self._on_change()

    def _use(self, channel: Channel, request: Message) -> None:
        login = self._find(request)
        with login.in_use():
            channel.reply(pid=os.getpid())
            for _ in channel.until_closed():
                login.end_after_use()

    def _run(self, channel: Channel, request: Message) -> None:
        script = channel.read(request["size"])
        with self._find(request).connection.started(script, request["seconds"]) as output:
            _Command(channel).attend(lambda: channel.reply(**asdict(output.result())))

    def _shell(self, channel: Channel, request: Message) -> None:
        self._find(request).connection.carry_shell(_as_stream(channel))

    def _dial(self, channel: Channel, request: Message) -> None:
        self._find(request).connection.carry(_as_stream(channel), request["host"], request["port"])

    def _probe(self, channel: Channel, request: Message) -> None:
        with self._find(request).connection.probe() as answer:
            _Command(channel).attend(lambda: channel.reply(answers=answer.result()))

    def _forwarding_refusal(self, channel: Channel, request: Message) -> None:
        channel.reply(refusal=self._find(request).connection.forwarding_refusal())

    def _is_crowded(self, channel: Channel, request: Message) -> None:
        channel.reply(is_crowded=self._find(request).connection.is_crowded())

    def _find(self, request: Message) -> SharedLogin:
        if login := self._logins.get(request["login"]):
            return login
        raise Lost("the login node")


def _as_stream(channel: Channel) -> socket.socket:
    """Takes the channel's socket. It outlasts the request, so it keeps no process alive."""
    channel.reply()
    return socket.socket(fileno=channel.socket.detach())


class _Command(Nobody):
    """The command that has made a slow request. As a Prompter, it passes questions on to it."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.gone: Future[None] = Future()
        self._answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def attend(self, work: Callable[[], None]) -> None:
        """Starts `work`, which replies or raises a Failure. Returns when the command has gone."""
        in_background(self._report, work, expect=(OSError,))
        for message in self.channel.until_closed():
            self._answers.put(message["text"])
        self.gone.set_result(None)
        self._answers.put(None)

    def show(self, text: str) -> None:
        self.channel.send("show", text=text)

    def ask(self, question: str, secret: bool) -> str | None:  # type: ignore[override]
        self.channel.send("ask", question=question, secret=secret)
        return self._answers.get()

    def _report(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Failure as failure:
            self.channel.fail(failure)
        finally:
            with suppress(OSError):  # after a bug too, the command must not go on waiting
                self.channel.socket.shutdown(socket.SHUT_WR)
