"""The system's ssh: one login, then every command and stream over that master connection."""

import contextlib
import logging
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from collections import deque
from typing import IO

from ..errors import Failure, tail
from .connection import BASH, Connection, Echo, Output, Unreachable, feed

log = logging.getLogger(__name__)

_MASTER_OPTIONS = (
    "ControlMaster=yes",
    # The master of a killed client leaves by itself. A live one is never idle for this long.
    "ControlPersist=60",
    # The user's own forwards and remote command belong to their interactive logins.
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ConnectTimeout=30",
    # The level at which ssh says why a stream was refused.
    "LogLevel=INFO",
)

# ssh must stay on the terminal for its prompts, and a jump host's ssh stays there for good. So
# they ignore the terminal's signals: after Ctrl-C we still need them, to cancel the job.
_DEAF = ("sh", "-c", 'trap "" INT HUP; exec "$@"', "sh")


def is_alias(name: str) -> bool:
    """Whether the user's ssh config gives `name` a host. Contacts nothing."""
    if not shutil.which("ssh"):
        return False
    resolved = feed(["ssh", "-G", "-o", "CanonicalizeHostname=no", "--", name], b"", 30)
    return resolved.status == 0 and f"hostname {name}" not in resolved.stdout.splitlines()


class OpenSSH(Connection):
    def __init__(self, host: str, user: str | None, echo: Echo) -> None:
        if os.name != "posix" or not shutil.which("ssh"):
            raise Failure(
                "gpunb needs OpenSSH's ssh, on Linux or macOS.",
                advice="Install the OpenSSH client. On Windows, run gpunb in WSL.",
            )
        self._host = host
        self._echo: Echo | None = echo
        self._said: deque[str] = deque(maxlen=30)
        self._news = threading.Condition()
        self._forwards: dict[tuple[str, int], str] = {}
        self._forwarding = threading.Lock()
        # TMPDIR can be too long for a control socket, which may have about 86 bytes.
        short = "/tmp" if os.access("/tmp", os.W_OK) else None
        self._folder = tempfile.mkdtemp(prefix="gpunb-ssh-", dir=short)
        self._control = os.path.join(self._folder, "master")
        try:
            self._log_in(user)
        except BaseException:
            self.close()
            raise

    def run(self, script: bytes, timeout: float) -> Output:
        output = self._through_master("-T", command=BASH, script=script, timeout=timeout)
        if output.status == 255:
            raise Unreachable(
                f"The connection to {self._host} was lost.",
                evidence=self.complaints() or tail(output.stderr, 3),
                advice="Check your network, then run the same command again.",
            )
        return output

    def dial(self, host: str, port: int) -> socket.socket:
        stream = socket.socket(socket.AF_UNIX)
        try:
            stream.connect(self._forward(host, port))
        except BaseException:
            stream.close()
            raise
        return stream

    def forwarding_refusal(self) -> str | None:
        # `-O forward` succeeds whatever the server allows, so open a stream. Nothing listens on
        # port 1: the question is only which refusal comes back, and the master alone is told.
        if self._through_master("-W", "127.0.0.1:1").status == 0:
            return None
        with self._news:
            self._news.wait_for(lambda: "open failed" in self.complaints(), timeout=2)
            said = self.complaints()
            self._said.clear()
        return said if "administratively prohibited" in said else None

    def complaints(self) -> str:
        with self._news:
            return tail("".join(self._said), 5)

    def close(self) -> None:
        if os.path.exists(self._control):
            with contextlib.suppress(Unreachable):
                self._through_master("-O", "exit", timeout=5)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _log_in(self, user: str | None) -> None:
        options = [word for option in _MASTER_OPTIONS for word in ("-o", option)]
        # -E keeps the master's messages coming after it has gone into the background.
        command = ["ssh", "-N", "-f", "-S", self._control, "-E", "/dev/stderr", *options]
        command += [*(["-l", user] if user else []), "--", self._host]
        log.debug("%s", " ".join(command))
        ssh = subprocess.Popen(
            [*_DEAF, *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        listener = threading.Thread(target=self._listen, args=(ssh.stderr,), daemon=True)
        listener.start()
        try:
            ssh.wait()
        except BaseException:
            with contextlib.suppress(OSError):  # a jump host's ssh may be at a prompt of its own
                subprocess.run(["pkill", "-P", str(ssh.pid)], check=False)
            ssh.terminate()
            ssh.wait()
            raise
        if ssh.returncode != 0:
            listener.join(1)
            raise Unreachable(
                f"Could not log in to {self._host}.",
                evidence=tail("".join(self._said), 1),
                advice=f"Get 'ssh {f'-l {user} ' if user else ''}{self._host}' to work, or give "
                "--host or --user. 'gpunb sites' lists the sites that gpunb knows.",
            )
        with self._news:
            self._echo = None
            self._said.clear()

    def _listen(self, stderr: IO[bytes]) -> None:
        while data := os.read(stderr.fileno(), 4096):
            text = data.decode(errors="replace").replace("\r", "")
            with self._news:
                self._said.append(text)
                self._news.notify_all()
                (self._echo or _log_message)(text)

    def _forward(self, host: str, port: int) -> str:
        """A socket in our private folder that leads there; a TCP port would be anyone's."""
        with self._forwarding:
            if (host, port) not in self._forwards:
                path = os.path.join(self._folder, str(len(self._forwards)))
                asked = self._through_master("-O", "forward", "-L", f"{path}:[{host}]:{port}")
                if asked.status != 0:
                    raise ConnectionError(asked.stderr.strip())
                self._forwards[host, port] = path
            return self._forwards[host, port]

    def _through_master(
        self, *options: str, command: tuple[str, ...] = (), script: bytes = b"", timeout: float = 30
    ) -> Output:
        # The master has applied the user's config. Without it, ssh would log in and prompt afresh.
        alone = ("-F", os.devnull, "-S", self._control, "-o", "ProxyCommand=false")
        return feed(["ssh", *alone, *options, "master", *command], script, timeout)


def _log_message(text: str) -> None:
    log.debug("ssh: %s", text.strip())
