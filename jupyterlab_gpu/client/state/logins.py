"""Remembers where this computer has had sessions, so that `gpunb list` knows where to look."""

import contextlib
from dataclasses import asdict

from ..sites.request import LoginSettings
from . import store


def remember(login: LoginSettings) -> None:
    store.save("logins", _place(login), asdict(login))


def forget(login: LoginSettings) -> None:
    store.forget("logins", _place(login))


def remembered() -> list[LoginSettings]:
    logins = []
    for facts in store.load_all("logins"):
        with contextlib.suppress(TypeError, KeyError):
            logins.append(LoginSettings(**{**facts, "flags": tuple(facts["flags"])}))
    return logins


def _place(login: LoginSettings) -> list[str | None]:
    return [login.host, login.user, login.state_dir]
