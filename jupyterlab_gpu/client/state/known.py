"""Remembers the sessions that this computer has seen, so that a name alone can find one.

It says only where to look. What has become of a session is for its cluster to say.
"""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..sites.request import LoginSettings
from . import ssh_hosts, store

_FORMAT = 1
_MOST_ENDED = 200
_ENDED_SECONDS = 14 * 86400  # as long as the cluster keeps its record
# One that has not been seen for this long no longer counts as live: its cluster may have gone.
_LIVE_SECONDS = 30 * 86400


@dataclass(frozen=True)
class KnownSession:
    id: str
    name: str | None
    login: LoginSettings
    created: float  # by the cluster's clock
    is_live: bool = True
    #: When it was last seen live, or first seen to have ended.
    seen: float = field(default_factory=time.time, compare=False)
    #: This computer stopped it and saw its job go, so its cluster has no more to say.
    was_stopped: bool = field(default=False, compare=False)

    @classmethod
    def from_json(cls, facts: dict[str, Any]) -> "KnownSession":
        name, seen = str(facts["name"]) if facts["name"] else None, float(facts["seen"])
        login, created = LoginSettings.from_json(facts["login"]), float(facts["created"])
        is_live = bool(facts["is_live"]) and time.time() - seen < _LIVE_SECONDS
        was_stopped = bool(facts.get("was_stopped"))
        return cls(str(facts["id"]), name, login, created, is_live, seen, was_stopped)

    def is_at(self, login: LoginSettings) -> bool:
        ours, theirs = ((each.host, each.user, each.state_dir) for each in (self.login, login))
        return ours == theirs


def remembered() -> list[KnownSession]:
    """Every session that this computer knows, oldest first."""
    found = filter(None, map(_read, store.load_all("sessions")))
    return sorted(found, key=lambda each: each.created)


def called(word: str) -> list[KnownSession]:
    """Those whose id or name that is, in any case: the live ones, or else those that have ended.

    An id beats a name, and the exact spelling beats another. The oldest is first.
    """
    sessions, folded = remembered(), word.casefold()
    named = [each for each in sessions if each.name and each.name.casefold() == folded]
    named = [each for each in named if each.is_live] or named
    by_id = [each for each in sessions if each.id == folded]
    return by_id or [each for each in named if each.name == word] or named


def with_id(session_id: str) -> KnownSession | None:
    return _read(store.load("sessions", session_id))


def remember(session: KnownSession) -> None:
    if session.is_live or session != with_id(session.id):
        _save(session)


def forget(session_id: str) -> None:
    store.forget("sessions", session_id)


def note_sighting(session: KnownSession) -> None:
    """As `remember`, but if several sites lead to its place, it stays with the one that it had."""
    before = with_id(session.id)
    if before and before.is_at(session.login):
        session = replace(session, login=before.login)
    remember(session)


def note_end(session_id: str, was_stopped: bool = False) -> None:
    ssh_hosts.forget(session_id)  # the process that was attached may have been killed
    if (session := with_id(session_id)) and (session.is_live or was_stopped):
        _save(replace(session, is_live=False, seen=time.time(), was_stopped=was_stopped))


def note_others_ended(login: LoginSettings, session_ids: Iterable[str]) -> None:
    """Notes that every session of that place but these has ended, and forgets the oldest."""
    sessions, left = remembered(), set(session_ids)
    for each in sessions:
        if each.is_live and each.is_at(login) and each.id not in left:
            note_end(each.id)
    ended = [each for each in sessions if not each.is_live]
    for age, each in enumerate(reversed(ended)):
        is_old = each.is_at(login) and time.time() - each.seen > _ENDED_SECONDS
        if (is_old or age >= _MOST_ENDED) and each.id not in left:
            forget(each.id)


def _save(session: KnownSession) -> None:
    store.save("sessions", session.id, {"format": _FORMAT, **asdict(session)})


def _read(facts: Any) -> KnownSession | None:
    with contextlib.suppress(TypeError, KeyError, ValueError):
        if facts["format"] == _FORMAT:
            return KnownSession.from_json(facts)
    return None
