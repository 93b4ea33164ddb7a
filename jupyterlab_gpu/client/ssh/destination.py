"""What the user's ssh config says about a destination. Nothing here logs in."""

import getpass
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import tail
from .connection import Refused, failed_login

# TCP sends its first packet again after one second, and then not for two more.
_KNOCK_SECONDS = 2.0
_FRESH_SECONDS = 10
_MOST_JUMPS = 8
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"],
    "userknownhostsfile": ["~/.ssh/known_hosts ~/.ssh/known_hosts2"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"],
}

Options = dict[str, list[str]]


@dataclass(frozen=True)
class Destination:
    """A host, with every option that the ssh config gives it."""

    name: str  # as the user gave it
    options: Options  # by their names in lower case

    def option(self, name: str) -> str | None:
        value = next(iter(self.options.get(name, ())), "none")
        return None if value.lower() == "none" else value

    def is_on(self, name: str) -> bool:
        return (self.option(name) or "").lower() in ("yes", "true")

    @property
    def address(self) -> tuple[str, int]:
        return self.options["hostname"][0], int(self.options["port"][0])

    @property
    def user(self) -> str:
        return self.option("user") or getpass.getuser()

    @property
    def is_proxied(self) -> bool:
        return bool(self.option("proxyjump") or self.option("proxycommand"))

    def expand(self, text: str) -> str:
        """Fills in the % tokens that `ssh -G` leaves."""
        host, port = self.address
        tokens = {"h": host, "p": port, "r": self.user, "n": self.name, "d": Path.home(), "%": "%"}
        return re.sub("%(.)", lambda found: str(tokens.get(found[1], found[0])), text)

    def paths(self, name: str) -> list[Path]:
        """The files that an option names. `ssh -G` joins them with spaces, and quotes none."""
        lines = self.options.get(name, [])
        words = (word for line in lines for word in re.split(r' (?="?(?:[/~%]|\w:))', line))
        return [Path(self.expand(word.strip('"'))).expanduser() for word in words if word != "none"]

    def hops(self) -> list["Destination"]:
        """Its jump hosts in order, then itself."""
        hops = [self]
        while jumps := hops[0].option("proxyjump"):
            hops[:0] = map(_resolve_jump, jumps.split(","))
            if len(hops) > _MOST_JUMPS:
                raise failed_login(self.name, None, "Its ProxyJump goes round in a loop.", Refused)
        return hops

    def takes_connections(self) -> bool:
        """Whether its port answers. Behind a ProxyCommand, only a login can tell."""
        if self.option("proxycommand"):
            return True
        began = time.monotonic()
        try:
            socket.create_connection(self.address, _KNOCK_SECONDS).close()
        except OSError:
            time.sleep(max(0, began + 1 - time.monotonic()))
            return False
        return True


def resolve(name: str, user: str | None = None) -> Destination:
    options = _ask_ssh(name, user) if shutil.which("ssh") else _read_config(name, user)
    return Destination(name, options)


class Lookup:
    """Looks a destination up afresh now and then: with `Match exec`, each network has its own."""

    def __init__(self, name: str, user: str | None) -> None:
        self.destination = resolve(name, user)
        self._user = user
        self._hops: list[Destination] = []
        self._read_at = time.monotonic()

    def hops(self) -> list[Destination]:
        if time.monotonic() - self._read_at > _FRESH_SECONDS:
            with suppress(Refused):  # the user may be editing it
                self.destination = resolve(self.destination.name, self._user)
                self._hops = self.destination.hops()
            self._read_at = time.monotonic()
        self._hops = self._hops or self.destination.hops()
        return self._hops


def _resolve_jump(jump: str) -> Destination:
    """Resolves one host of a ProxyJump. A user's name may hold an @, which ssh:// forbids."""
    user, _, host = jump.removeprefix("ssh://").rpartition("@")
    return resolve(f"ssh://{host}", user or None)


def is_alias(name: str) -> bool:
    """Whether the user's ssh config gives `name` a host. Contacts nothing."""
    if shutil.which("ssh"):
        return _ask_ssh(name, None, "-o", "CanonicalizeHostname=no")["hostname"] != [name]
    return _read_config(name, None)["hostname"] != [name]


def _ask_ssh(name: str, user: str | None, *flags: str) -> Options:
    command = ["ssh", "-G", *flags, *(["-l", user] if user else []), "--", name]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode:
        raise failed_login(name, user, tail(done.stderr, 3), Refused)
    options: Options = {}
    for key, _, value in (line.partition(" ") for line in done.stdout.splitlines()):
        options.setdefault(key.lower(), []).append(value)
    return options


def _read_config(name: str, user: str | None) -> Options:
    """Reads ~/.ssh/config on a machine with no ssh. paramiko's parser does not follow Include."""
    import paramiko

    named_user, _, host = name.removeprefix("ssh://").rpartition("@")
    port = ""
    if name.startswith("ssh://") and (with_port := re.fullmatch(r"(\[.*\]|[^:]*):(\d+)", host)):
        host, port = with_port.groups()
    file = Path.home() / ".ssh" / "config"
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.exists() else ""
        found = paramiko.SSHConfig.from_text(text).lookup(host.strip("[]"))
    except (OSError, paramiko.SSHException) as error:
        raise failed_login(name, user, f"{file}: {error}", Refused) from error
    given = {key: value for key, value in (("user", user or named_user), ("port", port)) if value}
    chosen = {key: value for key, value in {**found, **given}.items() if value}
    return _DEFAULTS | {k: list(v) if isinstance(v, list) else [v] for k, v in chosen.items()}
