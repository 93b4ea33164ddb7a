"""Starts an ssh master: the one process that logs in, and that may prompt."""

import contextlib
import logging
import os
import re
import signal
import subprocess
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path

from ... import shell
from ...errors import tail
from ...prompter import Prompter
from ...threads import in_background
from .. import prompt_retries
from ..connection import LOGIN_SECONDS, HungUp, Refused, Unreachable, failed_login
from ..destination import Destination, ssh_arguments
from ..process import feed
from . import sockets
from .askpass import has_askpass, without_prompts
from .messages import Messages
from .sockets import ControlSocket

log = logging.getLogger(__name__)

_OPTIONS = (
    "ControlMaster=yes",
    # The user's own forwards belong to their interactive logins.
    "ClearAllForwardings=yes",
    # A connection that outlasts an outage costs no new code. Our own heartbeat notices silence.
    "ServerAliveInterval=60",
    "ServerAliveCountMax=15",
    # The level at which ssh says why a stream was refused.
    "LogLevel=INFO",
)
# The private master of a killed client leaves by itself. A live one is never idle for this long.
_PRIVATE_SECONDS = 60

# ssh must stay on the terminal for its prompts, and a jump host's ssh stays there for good. So
# they ignore the terminal's signals: after Ctrl-C we still need them, to cancel the job.
_IGNORING_CTRL_C = ("sh", "-c", 'trap "" INT HUP; exec "$@"', "sh")

_REFUSAL = re.compile(r"Permission denied|verification failed|Too many authentication", re.I)


@dataclass(frozen=True)
class Master:
    """A running master, which other ssh commands reach through its control socket."""

    socket: ControlSocket
    messages: Messages | None = None  # only for the process that started it
    private: bool = False  # not for later commands, so closed when we are done
    users_own: bool = False  # never to be closed

    def command(self, *options: str) -> list[str]:
        # The master has applied the user's config. Without it, ssh would log in and prompt afresh.
        path = (self.socket.address() or "none").replace("%", "%%")
        alone = ["-F", os.devnull, "-S", path, "-o", "ProxyCommand=false"]
        return ["ssh", *alone, *options, "master"]


@dataclass(frozen=True)
class MasterStarter:
    """Starts masters for one destination."""

    destination: Destination
    user: str | None

    def log_in(self, prompter: Prompter | None, share_seconds: int) -> Master:
        path = sockets.new_shared(self.destination) if share_seconds else sockets.new_private()
        persist = f"ControlPersist={share_seconds or _PRIVATE_SECONDS}"
        # Without -v, a master discards all that its jump host says, even that its key has changed.
        flags = ["-v"] if self.destination.is_proxied or not prompter else []
        # ssh counts the time that a person spends at a jump host's prompts towards this limit.
        if not (self.destination.is_proxied or self.destination.option("connecttimeout")):
            flags += ["-o", "ConnectTimeout=30"]
        messages = self._start(path, [*flags, "-o", persist], prompter, LOGIN_SECONDS)
        return Master(ControlSocket(path), messages, private=not share_seconds)

    def hop(self, through: Master, node: str, workspace: str) -> Master:
        """Logs in to a compute node, with the user name and the keys of the login node's entry."""
        known = [Path(workspace, "known_hosts"), *self.destination.paths("userknownhostsfile")]
        proxy = shell.words(through.command("-W", f"[{node}]:22"))
        options = (
            f"HostName={node}",
            f"HostKeyAlias={node}",
            "Port=22",
            f"ProxyCommand={proxy.replace('%', '%%')}",
            "UserKnownHostsFile=" + " ".join(f'"{path}"' for path in known),
            f"StrictHostKeyChecking={self._accepting_only_new(node)}",
            "UpdateHostKeys=no",
            "GSSAPIDelegateCredentials=no",
            "ConnectTimeout=5",
            f"ControlPersist={_PRIVATE_SECONDS}",
        )
        path = sockets.new_private()
        flags = ["-v", *(word for option in options for word in ("-o", option))]
        messages = self._start(path, flags, None, 10)
        return Master(ControlSocket(path), messages, private=True)

    def _accepting_only_new(self, node: str) -> str:
        """The StrictHostKeyChecking that accepts an unknown key, and refuses a changed one."""
        if _succeeds("ssh", "-G", "-F", os.devnull, "-o", "StrictHostKeyChecking=accept-new", "x"):
            return "accept-new"  # since OpenSSH 7.6
        names = ("userknownhostsfile", "globalknownhostsfile")
        files = (str(path) for name in names for path in self.destination.paths(name))
        is_known = any(_succeeds("ssh-keygen", "-F", node, "-f", file) for file in files)
        return "yes" if is_known else "no"

    def _ciphers(self) -> list[str]:
        """The option that prefers the allowed ciphers that processors have instructions for."""
        allowed = self.destination.option("ciphers")
        if not allowed:
            return []
        return [f"Ciphers={','.join(sorted(allowed.split(','), key=lambda c: 'gcm' not in c))}"]

    def _start(
        self, path: str, flags: list[str], prompter: Prompter | None, seconds: float
    ) -> Messages:
        """Runs ssh until it has logged in and gone into the background. Raises Unreachable."""
        options = [*([] if prompter else ["BatchMode=yes"]), *_OPTIONS, *self._ciphers()]
        if self.destination.option("remotecommand"):  # before 7.6, ssh refuses even the name
            options.append("RemoteCommand=none")
        # -E keeps the master's messages coming after it has gone into the background.
        command = ["ssh", "-N", "-f", "-S", path, "-E", "/dev/stderr", *flags]
        command += [word for option in options for word in ("-o", option)]
        command += ssh_arguments(self.destination.name, self.user)
        log.debug("%s", shell.words(command))
        # Only on a terminal does ssh say that a security key is waiting to be touched. Elsewhere
        # it runs SSH_ASKPASS to say so, which ends a login that may not prompt.
        on_terminal = prompter and (prompter.is_attended() or not has_askpass())
        can_ask = prompter and (prompter.has_terminal() or has_askpass())
        ours, its = os.openpty() if on_terminal else os.pipe()
        messages = Messages(ours, prompter.show if prompter else None)
        with open(its, "wb") as stderr:
            ssh = subprocess.Popen(
                [*_IGNORING_CTRL_C, *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                env=None if can_ask else without_prompts(),
                start_new_session=not prompter,
            )
        try:
            in_background(prompt_retries.turn_on_for, ssh)
            with contextlib.suppress(subprocess.TimeoutExpired):
                ssh.wait(None if prompter else seconds)
        finally:
            if timed_out := ssh.returncode is None:
                _end(ssh)
        if ssh.returncode != 0:
            wait([messages.ended], 1)
            said = messages.take()
            evidence = tail(said, 1) or ("It timed out." if timed_out else "The server hung up.")
            hung_up = messages.authenticating and not timed_out
            kind = Refused if _REFUSAL.search(said) else HungUp if hung_up else Unreachable
            raise failed_login(self.destination.name, self.user, evidence, kind)
        messages.take()
        return messages


def _succeeds(*command: str) -> bool:
    return feed(command, b"", LOGIN_SECONDS).status == 0


def _end(ssh: subprocess.Popen[bytes]) -> None:
    """Ends it, and its jump hosts' ssh, which may be at a prompt of its own."""
    family = [ssh.pid]
    for pid in family:
        with contextlib.suppress(OSError):
            children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
            family += map(int, children.stdout.split())
    for pid in family:
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGTERM)
    ssh.wait()
