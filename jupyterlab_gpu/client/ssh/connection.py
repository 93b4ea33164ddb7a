"""What the rest of the client needs from a login node."""

import signal
import socket
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ..errors import Failure

Echo = Callable[[str], None]

# The user's shell parses this first, and it means the same in bash, zsh, tcsh and fish.
BASH = ("bash", "--noprofile", "--norc", "-s")


class Unreachable(Failure):
    """The login node does not answer. This says nothing about the job."""


@dataclass(frozen=True)
class Output:
    status: int
    stdout: str
    stderr: str


class Connection(ABC):
    #: Whether commands already start with the environment of the user's own shell.
    inherits_environment = False

    @abstractmethod
    def run(self, script: bytes, timeout: float) -> Output:
        """Feed `script` to bash on the login node."""

    @abstractmethod
    def dial(self, host: str, port: int) -> socket.socket:
        """A stream to a port, as the login node sees it. It may fail only on first use."""

    @abstractmethod
    def forwarding_refusal(self) -> str | None:
        """The server's words if it forbids forwarding."""

    @abstractmethod
    def complaints(self) -> str:
        """What the transport has said lately about failures."""

    @abstractmethod
    def close(self) -> None: ...


def feed(
    command: Sequence[str],
    script: bytes,
    timeout: float,
    env: Mapping[str, str] | None = None,
    attempts: int = 100,
) -> Output:
    """Run a command out of the terminal's reach: what Ctrl-C ends is for us to decide."""
    try:
        done = subprocess.run(
            command,
            input=script,
            capture_output=True,
            timeout=timeout,
            env=env,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired as error:
        raise Unreachable(
            f"A command on the login node got no answer in {timeout:.0f} seconds.",
            advice="Check your network and the cluster's status page, then try again.",
        ) from error
    if done.returncode == -signal.SIGINT and not (done.stdout or done.stderr) and attempts > 1:
        # Ctrl-C caught it before it had left our process group, so it has not run.
        return feed(command, script, timeout, env, attempts - 1)
    return Output(done.returncode, _decode(done.stdout), _decode(done.stderr))


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")
