"""The interface that each way of logging in has: OpenSSH, paramiko, and this computer itself."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from .. import shell
from ..cancellation import NEVER, Cancellation
from ..errors import Failure
from ..prompter import Prompter
from . import prompt_retries

# The user's shell parses this first, and it means the same in bash, zsh, tcsh and fish.
BASH = ("bash", "--noprofile", "--norc", "-s")

#: For a login that may not prompt, from its first packet to its last.
LOGIN_SECONDS = 20
#: How long a login that is already there has to show that its link is alive.
SHARED_SECONDS = 3
#: A command that takes this long makes us ask whether the link is there, and wait this long again.
SILENCE_SECONDS = 10
#: How long `Connection.shell` waits for its turn.
TURN_SECONDS = 180


class Unreachable(Failure):
    """The login node does not answer. This says nothing about the job."""


class Lost(Unreachable):
    """The connection has closed or gone silent. A command that was on it may have run."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"The connection to {host} was lost.",
            advice="Check your network, then run the same command again.",
        )


class Refused(Unreachable):
    """A login failed in a way that the network will not mend, so it must not be repeated."""


class HungUp(Unreachable):
    """The server ended a login without a word, as it does for a locked account, or as it boots."""


@dataclass(frozen=True)
class Output:
    status: int
    stdout: str
    stderr: str

    @classmethod
    def decoded(cls, status: int, stdout: bytes, stderr: bytes) -> "Output":
        return cls(status, *(data.decode("utf-8", "surrogateescape") for data in (stdout, stderr)))


@dataclass(frozen=True)
class LoginNodeHop:
    """The result of having the login node's own ssh forward a compute node's port."""

    socket: str | None  # on the login node; None if ssh failed
    said: str  # ssh's words, if it did


class Connection(ABC):
    """One login, over which any thread can run commands and open streams."""

    host: str
    #: Whether commands already start with the environment of the user's own shell.
    inherits_environment = False
    #: By this, another process of the user's can take the login up while this one has it open.
    address: str | None = None

    @abstractmethod
    def run(self, script: bytes, timeout: float, cancellation: Cancellation = NEVER) -> Output:
        """Feeds `script` to bash on the login node."""

    @abstractmethod
    def shell(self) -> AbstractContextManager[socket.socket]:
        """Opens a stream to the input and output of bash on the login node, for the block.

        As with `run`, it takes its turn where the server allows one command at a time. It may fail
        only on first use.
        """

    @abstractmethod
    def dial(self, host: str, port: int) -> socket.socket:
        """Opens a stream to a port, as the login node sees it. It may fail only on first use."""

    @abstractmethod
    def probe(self) -> AbstractContextManager[Future[bool]]:
        """Pings the server: True once it answers, and False once the connection has closed."""

    @abstractmethod
    def forwarding_refusal(self) -> str | None:
        """The server's words if it forbids forwarding."""

    @abstractmethod
    def close(self) -> None: ...

    def end_after_use(self) -> None:  # noqa: B027
        """Has a shared login end once every process has closed it, and not wait for another."""

    def hop(self, node: str) -> "Connection":
        """Logs in to a node through this connection, with this computer's keys and no prompt.

        A host key that is on record must match. An unknown one is accepted and not kept: the
        node gets no password or agent, and the gateway behind it has to prove itself.
        """
        raise Refused("There is no login node to go through.", advice="")

    #: Whether `dial_socket` works.
    reaches_sockets = False

    def dial_socket(self, path: str) -> socket.socket:
        """As `dial`, to a Unix socket on the login node."""
        raise ConnectionError("this connection cannot reach a Unix socket")

    def retries_promptly(self) -> bool:
        """Whether it comes back within seconds of an outage in which the far end sent nothing."""
        return prompt_retries.are_available()

    def is_crowded(self) -> bool:
        """Whether a command that lingers would keep another gpunb's from running."""
        return False

    def is_cut_off(self) -> bool:
        """Whether it can open no more streams, though those that are open may go on working."""
        return False

    def has_lost_socket(self, path: str) -> bool:
        """Whether the user's Unix socket on the login node is known to be out of reach."""
        quoted = shell.word(path)
        with suppress(Unreachable):
            return self.run(f"[ -S {quoted} ] && [ -O {quoted} ]".encode(), 10).status == 1
        return self.is_cut_off()

    def answers(self, seconds: float, cancellation: Cancellation = NEVER) -> bool:
        """Whether the server answers a probe in that time."""
        with self.probe() as answer:
            return cancellation.wait(answer, seconds) and answer.result()

    def _await(
        self, command: Future[Output], timeout: float, cancellation: Cancellation = NEVER
    ) -> Output:
        """Waits for a command's output, and tells a slow command from a dead link."""
        for _ in range(max(1, round(timeout / SILENCE_SECONDS))):
            if cancellation.wait(command, min(timeout, SILENCE_SECONDS)):
                return command.result()
            if not (self.answers(SILENCE_SECONDS, cancellation) or command.done()):
                raise Lost(self.host)
        raise no_answer(timeout)


class Access(ABC):
    """A way to log in to one destination, as often as it takes."""

    @abstractmethod
    def log_in(self, prompter: Prompter | None) -> Connection:
        """Logs in. With no `prompter`, a login that would need to prompt is Refused."""

    def shared(self) -> Connection | None:
        """Someone else's login that answers, if it is newer than any that we have had."""
        return None

    def take_up(self, address: str) -> None:  # noqa: B027
        """Makes `shared` try that `Connection.address` next, even if the login is not shared."""

    def can_prompt_elsewhere(self) -> bool:
        """Whether a login could ask its questions with no terminal."""
        return False

    def is_reachable(self) -> bool:
        """False if a login could not even begin. Takes up to two seconds."""
        return True


@contextmanager
def answered_probe(answer: bool) -> Iterator[Future[bool]]:
    future: Future[bool] = Future()
    future.set_result(answer)
    yield future


def no_answer(timeout: float) -> Unreachable:
    return Unreachable(
        f"A command on the login node got no answer in {timeout:.0f} seconds.",
        advice="Check your network and the cluster's status page, then try again.",
    )


def no_room(host: str, evidence: str) -> Unreachable:
    return Unreachable(
        f"{host} lets this login run no more commands.",
        evidence=evidence,
        advice="End your other ssh sessions there, then try again.",
    )


def failed_login(
    host: str, user: str | None, evidence: str, kind: type[Unreachable]
) -> Unreachable:
    return kind(
        f"Could not log in to {host}.",
        evidence=evidence,
        advice=f"Get 'ssh {f'-l {user} ' if user else ''}{host}' to work, or give --host or "
        "--user. 'gpunb sites' lists the sites that gpunb knows.",
    )
