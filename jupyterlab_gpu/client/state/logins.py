"""Remembers where this computer has had sessions, so that `gpunb list` knows where to look."""

import contextlib
from dataclasses import asdict

from ..sites.request import Login
from . import store


def remember(login: Login) -> None:
    store.save("logins", _place(login), asdict(login))


def forget(login: Login) -> None:
    store.forget("logins", _place(login))


def remembered() -> list[Login]:
    logins = []
    for facts in store.load_all("logins"):
        with contextlib.suppress(TypeError, KeyError):
            logins.append(Login(**{**facts, "flags": tuple(facts["flags"])}))
    return logins


def _place(login: Login) -> list[str | None]:
    return [login.host, login.user, login.state_dir]
