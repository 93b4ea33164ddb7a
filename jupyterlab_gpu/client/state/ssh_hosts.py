"""Keeps what ssh reads for each `NAME.gpunb` that has been used: its keys, and whom to log in as.

They last while its session is attached. Only their owner can read them.
"""

import contextlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ..whole_file import write_whole

CONFIG, IDENTITY, KNOWN_HOSTS = "conf", "key", "known_hosts"

_FACTS = "json"


class SshHost(NamedTuple):
    session: str
    user: str
    host_key: str  # private
    user_key: str  # public


def folder() -> Path:
    return platformdirs.user_state_path("gpunb", appauthor=False) / "ssh"


def path_of(name: str, kind: str) -> Path:
    return folder() / f"{name}.{kind}"


def load(name: str) -> SshHost | None:
    """None unless all its files are there."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        if all(path_of(name, kind).exists() for kind in (CONFIG, IDENTITY, KNOWN_HOSTS)):
            return SshHost(**json.loads(path_of(name, _FACTS).read_text()))
    return None


def save(name: str, host: SshHost, texts: Mapping[str, str]) -> None:
    """Writes the host's files, each whole, because any ssh may be reading the config."""
    for kind, text in {_FACTS: json.dumps(host._asdict()), **texts}.items():
        write_whole(path_of(name, kind), text.encode(), mode=0o600)


def forget(session_id: str) -> None:
    forget_where(lambda each: each == session_id)


def forget_where(is_gone: Callable[[str], bool]) -> None:
    """Removes the files of each session for whose id that holds."""
    for path in folder().glob(f"*.{_FACTS}"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            if is_gone(json.loads(path.read_text())["session"]):
                for kind in (CONFIG, IDENTITY, KNOWN_HOSTS, _FACTS):
                    path_of(path.stem, kind).unlink(missing_ok=True)
