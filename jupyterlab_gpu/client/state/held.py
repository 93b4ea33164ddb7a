"""Remembers the sessions that the background process holds, so that the next one can."""

import contextlib
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..sites.request import Forward, LoginSettings
from . import store

_FORMAT = 1


@dataclass(frozen=True)
class HeldSync:
    """The project of `connect --sync`, as its gpunb.toml was when the user approved it."""

    root: str
    ignore: tuple[str, ...]
    dir: str
    python: str | None


@dataclass(frozen=True)
class Hold:
    """What it takes to attach to a session again. None of it is a secret."""

    session_id: str
    name: str | None
    login: LoginSettings
    has_jupyter: bool
    port: int
    route: str | None = None
    forwards: tuple[Forward, ...] = ()  # besides those that the session is remembered to have
    login_address: str | None = None  # see `Connection.address`
    notify_command: str | None = None
    terminal: str | None = None  # the one to ring
    sync: HeldSync | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Hold":
        known = {key: fields[key] for key in cls.__dataclass_fields__ if key in fields}
        known["login"] = LoginSettings.from_json(known["login"])
        known["forwards"] = tuple(Forward(*pair) for pair in known.get("forwards", ()))
        if sync := known.get("sync"):
            known["sync"] = HeldSync(
                sync["root"], tuple(sync["ignore"]), sync["dir"], sync["python"]
            )
        return cls(**known)


def remember(hold: Hold) -> None:
    facts = {"format": _FORMAT, "computer": _computer(), **asdict(hold)}
    store.save("held", [_computer(), hold.session_id], facts)


def forget(session_id: str) -> None:
    store.forget("held", [_computer(), session_id])


def is_remembered(session_id: str) -> bool:
    return with_id(session_id) is not None


def with_id(session_id: str) -> Hold | None:
    return _read(store.load("held", [_computer(), session_id]))


def remembered() -> list[Hold]:
    return list(filter(None, map(_read, store.load_all("held"))))


def _read(facts: Any) -> Hold | None:
    with contextlib.suppress(TypeError, KeyError):
        if (facts["format"], facts["computer"]) == (_FORMAT, _computer()):
            return Hold.from_json(facts)
    return None


@cache
def _computer() -> str:
    """Tells apart Linux machines that share a home folder. A laptop's host name can change."""
    with contextlib.suppress(OSError):
        return Path("/etc/machine-id").read_text().strip()
    return ""
