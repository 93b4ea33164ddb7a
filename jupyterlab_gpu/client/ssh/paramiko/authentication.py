"""Proves who the user is, in ssh's order: the agent, key files, then prompts."""

import contextlib
import queue
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH

from ...prompter import Prompter
from ...threads import in_background
from ..destination import Destination
from .refusals import Denied, Dismissed, ask_or_give_up

_TRIES = 3
_KINDS = (paramiko.Ed25519Key, paramiko.ECDSAKey, paramiko.RSAKey)
_UNREADABLE = (OSError, ValueError, paramiko.SSHException, UnsupportedAlgorithm)
_ENDS_A_CHALLENGE = (OSError, EOFError, paramiko.SSHException, CancelledError)

Challenge = tuple[str, str, list[tuple[str, bool]]]


class Keys:
    """The user's private keys. A passphrase is asked for once, however often we log in."""

    def __init__(self) -> None:
        self._opened: dict[Path, paramiko.PKey] = {}

    def to_try(
        self, to: Destination, prompter: Prompter | None, cleanup: ExitStack
    ) -> Iterator[paramiko.PKey]:
        """The agent's keys and then the files'. A locked file needs a `prompter`."""
        files = [path for path in to.paths("identityfile") if path.is_file()]
        tried = set()
        for key in _agents_keys(to, cleanup):
            if not to.is_on("identitiesonly") or key.get_base64() in map(self._public, files):
                tried.add(key.get_base64())
                yield key
        for path in files:
            if self._public(path) not in tried and (opened := self._open(path, prompter)):
                for certificate in (*to.paths("certificatefile"), Path(f"{path}-cert.pub")):
                    with contextlib.suppress(*_UNREADABLE):
                        opened.load_certificate(certificate.read_text())
                        break
                yield opened

    def _public(self, path: Path) -> str | None:
        with contextlib.suppress(OSError, ValueError, IndexError):
            return path.with_name(path.name.removesuffix(".pub") + ".pub").read_text().split()[1]
        key = self._open(path, None)
        return key.get_base64() if key else None

    def _open(self, path: Path, prompter: Prompter | None) -> paramiko.PKey | None:
        try:
            key = self._opened.get(path) or _load(path, None)
        except paramiko.PasswordRequiredException:
            key = _unlock(path, prompter) if prompter else None
        if key:
            self._opened[path] = key
        return key


def _load(path: Path, passphrase: str | None) -> paramiko.PKey | None:
    for kind in _KINDS:
        try:
            return kind.from_private_key_file(str(path), passphrase)
        except paramiko.PasswordRequiredException:
            raise
        except (*_UNREADABLE, IndexError):
            continue
    return None


def _unlock(path: Path, prompter: Prompter) -> paramiko.PKey | None:
    for _ in range(_TRIES):
        if not (passphrase := ask_or_give_up(prompter, f"Enter passphrase for key '{path}': ")):
            break
        if key := _load(path, passphrase):
            return key
    return None


def _security_keys_passed_over(to: Destination) -> Iterator[str]:
    """Says which of the files are those of FIDO keys, which paramiko cannot use."""
    for path in to.paths("identityfile"):
        with contextlib.suppress(OSError):
            if Path(f"{path}.pub").read_bytes().startswith(b"sk-"):
                yield f"paramiko cannot use {path}, a security key's file. OpenSSH can."


class _AgentOn(AgentSSH):
    """The agent at a given socket. paramiko's own would go by this process's environment."""

    def __init__(self, stream: socket.socket) -> None:
        super().__init__()
        self._connect(stream)  # type: ignore[attr-defined]


def _agents_keys(destination: Destination, cleanup: ExitStack) -> tuple[paramiko.PKey, ...]:
    if not (path := destination.agent):
        return ()
    try:
        if sys.platform == "win32":
            return cleanup.enter_context(contextlib.closing(paramiko.Agent())).get_keys()
        stream = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        stream.connect(path)
        return _AgentOn(stream).get_keys()
    except (OSError, paramiko.SSHException):
        return ()


class Authentication:
    """One attempt to log in over a transport whose host key has been checked."""

    def __init__(
        self, transport: paramiko.Transport, to: Destination, prompter: Prompter | None
    ) -> None:
        self._transport = transport
        self._to = to
        self._prompter = prompter
        self._methods: list[str] = []
        self._failures = 0

    def complete(self, keys: Keys) -> None:
        """Tries each method that the server allows, of which it may want several. Raises Denied."""
        self._attempt(lambda: self._transport.auth_none(self._to.user))
        if self._prompter and (banner := self._transport.get_banner()):
            self._prompter.show(banner.decode(errors="replace").replace("\r", ""))
        with ExitStack() as cleanup:
            by_key = (
                lambda key=key: self._transport.auth_publickey(self._to.user, key)
                for key in keys.to_try(self._to, self._prompter, cleanup)
            )
            tries = _TRIES if self._prompter else 0
            attempts: dict[str, Iterator[Callable[[], list[str]]]] = {
                "publickey": by_key,
                "keyboard-interactive": iter([self._by_challenge] * tries),
                "password": iter([self._by_password] * tries),
            }
            while not self._transport.is_authenticated():
                allowed = (each for name, each in attempts.items() if name in self._methods)
                attempt = next((attempt for each in allowed for attempt in each), None)
                if attempt is None:
                    denial = f"{self._whom}: Permission denied ({','.join(self._methods)})."
                    raise Denied("\n".join([denial, *_security_keys_passed_over(self._to)]))
                self._attempt(attempt)

    @property
    def _whom(self) -> str:
        return f"{self._to.user}@{self._to.address[0]}"

    def _attempt(self, attempt: Callable[[], list[str]]) -> None:
        try:
            self._methods = attempt()
        except paramiko.BadAuthenticationType as error:
            self._methods = list(error.allowed_types)
        except paramiko.SSHException as error:
            if self._transport.is_active() and "timeout" not in str(error):
                self._failures += 1
            elif self._failures:  # most likely the server's MaxAuthTries
                raise Denied(f"{self._whom}: Permission denied, and it hung up.") from error
            elif self._transport.is_active():
                raise
            else:
                raise Dismissed(f"{self._whom}: The server hung up.") from error

    def _by_password(self) -> list[str]:
        password = ask_or_give_up(self._prompter, f"{self._whom}'s password: ")
        return self._transport.auth_password(self._to.user, password, fallback=False)

    def _by_challenge(self) -> list[str]:
        """Answers keyboard-interactive on this thread, as Ctrl-C could not reach paramiko's own."""
        challenges: queue.Queue[tuple[Challenge, Future[list[str]]] | None] = queue.Queue()

        def hand_over(title: str, text: str, prompts: list[tuple[str, bool]]) -> list[str]:
            answers: Future[list[str]] = Future()
            challenges.put(((title, text, prompts), answers))
            return answers.result()

        outcome = in_background(
            self._transport.auth_interactive, self._to.user, hand_over, expect=_ENDS_A_CHALLENGE
        )
        outcome.add_done_callback(lambda _: challenges.put(None))
        for (title, text, prompts), answers in iter(challenges.get, None):
            try:
                if self._prompter and (title or text):
                    self._prompter.show("\n".join(filter(None, [title, text])).rstrip("\n") + "\n")
                answers.set_result([self._ask(question, shown) for question, shown in prompts])
            finally:
                answers.cancel()
        return outcome.result()

    def _ask(self, question: str, shown: bool) -> str:
        return ask_or_give_up(self._prompter, f"({self._whom}) {question}", secret=not shown)
