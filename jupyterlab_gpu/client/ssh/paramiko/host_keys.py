"""Reads known_hosts by ssh's rules. paramiko's reader fails on a marker, and has no patterns."""

import contextlib
import fnmatch
from collections.abc import Iterator
from typing import NamedTuple

import paramiko

from ...prompter import Prompter
from ..destination import Destination
from .refusals import Denied, ask_or_give_up


class _Entry(NamedTuple):
    """One line of known_hosts. `place` is its file and number."""

    marker: str
    kind: str
    key: str
    place: str


class HostKeys:
    """What is on record for one host."""

    def __init__(self, destination: Destination) -> None:
        host, port = destination.address
        self._name = destination.option("hostkeyalias") or (
            host if port == 22 else f"[{host}]:{port}"
        )
        self._destination = destination
        self._entries = list(self._read())

    def prefer_known(self, kinds: list[str]) -> list[str]:
        """Puts first the kinds of key that are on record. Any other would look like a change."""
        known = {entry.kind for entry in self._entries if not entry.marker}
        return sorted(kinds, key=lambda k: ("ssh-rsa" if k.startswith("rsa-") else k) not in known)

    def is_known(self, key: paramiko.PKey) -> bool:
        """Whether the key is on record. Raises Denied if it has changed or been revoked."""
        markers = {entry.marker for entry in self._entries if entry.key == key.get_base64()}
        if "@revoked" in markers:
            raise Denied(f"Host key verification failed: the key of {self._name} is revoked.")
        if "" in markers:
            return True
        if others := [entry.place for entry in self._entries if not entry.marker]:
            raise Denied(
                f"Host key verification failed: THE KEY OF {self._name} HAS CHANGED, and is now "
                f"{key.fingerprint}. Someone may be intercepting the connection. If the site "
                f"confirms the new key, remove the old one at {others[-1]}."
            )
        return False

    def accept_new(self, key: paramiko.PKey, prompter: Prompter | None) -> None:
        policy = (self._destination.option("stricthostkeychecking") or "ask").lower()
        if policy not in ("accept-new", "no", "off", "false") and not (
            policy == "ask" and prompter and self._user_accepts(key, prompter)
        ):
            raise Denied(f"Host key verification failed: {self._name} is not a known host.")
        hashed = self._destination.is_on("hashknownhosts")
        name = paramiko.HostKeys.hash_host(self._name) if hashed else self._name
        for path in self._destination.paths("userknownhostsfile")[:1]:
            with contextlib.suppress(OSError):  # then ssh, too, goes on and asks again next time
                path.parent.mkdir(mode=0o700, exist_ok=True)
                unfinished = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
                with path.open("a") as file:
                    file.write("\n" * unfinished + f"{name} {key.get_name()} {key.get_base64()}\n")

    def _user_accepts(self, key: paramiko.PKey, prompter: Prompter) -> bool:
        prompter.show(
            f"{self._name} is not a known host. Its {key.get_name()} key is {key.fingerprint}.\n"
        )
        with contextlib.suppress(Denied):
            while True:
                answer = ask_or_give_up(
                    prompter,
                    "Trust it and continue connecting (yes/no/[fingerprint])? ",
                    secret=False,
                )
                if answer.strip().lower() in ("yes", "no", "") or answer.startswith("SHA256:"):
                    return answer.strip().lower() == "yes" or answer.strip() == key.fingerprint
        return False

    def _read(self) -> Iterator[_Entry]:
        files = ("userknownhostsfile", "globalknownhostsfile")
        for path in (path for name in files for path in self._destination.paths(name)):
            try:
                lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            except OSError:
                continue
            for number, fields in enumerate(map(str.split, lines), 1):
                marker = fields.pop(0) if fields and fields[0].startswith("@") else ""
                if len(fields) >= 3 and not fields[0].startswith("#") and self._matches(fields[0]):
                    yield _Entry(marker, fields[1], fields[2], f"{path}:{number}")

    def _matches(self, patterns: str) -> bool:
        name = self._name.lower()
        if patterns.startswith("|1|"):
            with contextlib.suppress(ValueError, AssertionError):
                return paramiko.HostKeys.hash_host(name, patterns) == patterns
            return False
        matching = [
            pattern
            for pattern in patterns.lower().split(",")
            if fnmatch.fnmatchcase(name, pattern.removeprefix("!").replace("[", "[[]"))
        ]
        return bool(matching) and not any(pattern.startswith("!") for pattern in matching)
