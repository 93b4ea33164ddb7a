"""Starts an ssh master: the one process that logs in, and that may prompt."""

import contextlib
import logging
import os
import re
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from ... import shell
from ...errors import tail
from ...threads import in_background
from ..connection import LOGIN_SECONDS, HungUp, Refused, Unreachable, failed_login
from ..destination import Destination
from . import sockets

log = logging.getLogger(__name__)

#: Shows the user what ssh says during a login. With none, the login may not prompt.
Echo = Callable[[str], None]

_OPTIONS = (
    "ControlMaster=yes",
    # The user's own forwards and remote command belong to their interactive logins.
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ConnectTimeout=30",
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
_NO_PROMPTS = {
    "SSH_ASKPASS": str(Path(__file__).with_name("no-prompts.sh")),
    "SSH_ASKPASS_REQUIRE": "force",
    "DISPLAY": ":",  # before OpenSSH 8.4, this is what turns SSH_ASKPASS on
}

_REFUSAL = re.compile(r"Permission denied|verification failed|Too many authentication", re.I)
_CHATTER = re.compile(
    r"debug\d: |OpenSSH_|Authenticated (to|using|with) |Killed by signal|Transferred: |Bytes per "
    r"|kex_exchange_identification: Connection closed|Connection closed by UNKNOWN"
)


class Messages:
    """What a master says: shown during the login, and kept afterwards."""

    def __init__(self, stream: IO[bytes], echo: Echo | None) -> None:
        #: Whether a server is waiting to hear who we are. Only -v tells.
        self.authenticating = False
        self._echo = echo
        self._lines: deque[str] = deque(maxlen=30)
        self._news = threading.Condition()
        self.ended = in_background(self._listen, stream, expect=(OSError,))

    def take(self, awaited: str = "", seconds: float = 0) -> str:
        """Returns all that it has said since the last call, as soon as `awaited` is in it."""
        with self._news:
            self._news.wait_for(lambda: awaited in "".join(self._lines), seconds)
            said, self._echo = "".join(self._lines), None
            self._lines.clear()
        return said

    def _listen(self, stream: IO[bytes]) -> None:
        unfinished = b""
        while data := os.read(stream.fileno(), 4096):
            *lines, unfinished = (unfinished + data).replace(b"\r", b"").split(b"\n")
            for line in lines:
                self._add_line(line.decode(errors="replace") + "\n")

    def _add_line(self, line: str) -> None:
        if step := re.search("(SERVICE_ACCEPT received)|Authenticat(ed to|ion succeeded)", line):
            self.authenticating = bool(step[1])
        if not _CHATTER.match(line):
            with self._news:
                self._lines.append(line)
                self._news.notify_all()
                (self._echo or _log_message)(line)


@dataclass(frozen=True)
class Master:
    """A running master, which other ssh commands reach through its control socket."""

    socket: str
    messages: Messages | None = None  # only for the process that started it
    private: bool = False  # ours alone, to be closed when we are done

    def command(self, *options: str) -> list[str]:
        # The master has applied the user's config. Without it, ssh would log in and prompt afresh.
        alone = ["-F", os.devnull, "-S", self.socket.replace("%", "%%"), "-o", "ProxyCommand=false"]
        return ["ssh", *alone, *options, "master"]


@dataclass(frozen=True)
class MasterStarter:
    """Starts masters for one destination."""

    destination: Destination
    user: str | None

    def log_in(self, echo: Echo | None, share_seconds: int) -> Master:
        path = sockets.new_shared(self.destination) if share_seconds else sockets.new_private()
        persist = f"ControlPersist={share_seconds or _PRIVATE_SECONDS}"
        # Without -v, a master discards all that its jump host says, even that its key has changed.
        flags = ["-v"] if self.destination.is_proxied or not echo else []
        messages = self._start(path, [*flags, "-o", persist], echo, LOGIN_SECONDS)
        return Master(path, messages, private=not share_seconds)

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
            "StrictHostKeyChecking=accept-new",
            "UpdateHostKeys=no",
            "GSSAPIDelegateCredentials=no",
            "ConnectTimeout=5",
            f"ControlPersist={_PRIVATE_SECONDS}",
        )
        path = sockets.new_private()
        flags = ["-v", *(word for option in options for word in ("-o", option))]
        return Master(path, self._start(path, flags, None, 10), private=True)

    def _ciphers(self) -> list[str]:
        """The option that prefers the allowed ciphers that processors have instructions for."""
        allowed = self.destination.option("ciphers")
        if not allowed:
            return []
        return [f"Ciphers={','.join(sorted(allowed.split(','), key=lambda c: 'gcm' not in c))}"]

    def _start(self, path: str, flags: list[str], echo: Echo | None, seconds: float) -> Messages:
        """Runs ssh until it has logged in and gone into the background. Raises Unreachable."""
        options = [*([] if echo else ["BatchMode=yes"]), *_OPTIONS, *self._ciphers()]
        # -E keeps the master's messages coming after it has gone into the background.
        command = ["ssh", "-N", "-f", "-S", path, "-E", "/dev/stderr", *flags]
        command += [word for option in options for word in ("-o", option)]
        command += [*(["-l", self.user] if self.user else []), "--", self.destination.name]
        log.debug("%s", shell.words(command))
        ssh = subprocess.Popen(
            [*_IGNORING_CTRL_C, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=None if echo else os.environ | _NO_PROMPTS,
            start_new_session=not echo,
        )
        assert ssh.stderr
        messages = Messages(ssh.stderr, echo)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                ssh.wait(None if echo else seconds)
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


def _log_message(text: str) -> None:
    log.debug("ssh: %s", text.strip())
