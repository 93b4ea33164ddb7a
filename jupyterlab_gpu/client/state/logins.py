"""Remembers where this computer has had sessions, and the options that led there."""

import contextlib
from dataclasses import asdict
from pathlib import Path

from ..sites.request import LoginSettings
from ..sites.settings import Layer
from . import store


def remember(login: LoginSettings) -> None:
    store.forget("logins", _place(login))  # the first release's key
    store.save("logins", _key(login), asdict(login))


def forget(login: LoginSettings) -> None:
    """Forgets its place, whichever sites led there."""
    store.forget("logins", _place(login))
    for each in _all():
        if _place(each) == _place(login):
            store.forget("logins", _key(each))


def remembered() -> list[LoginSettings]:
    """One login for each place."""
    return list({tuple(_place(login)): login for login in _all()}.values())


def of_site(name: str) -> list[LoginSettings]:
    return list({tuple(_place(each)): each for each in _all() if each.site == name}.values())


def options_of(login: LoginSettings) -> dict[str, str]:
    """Its flags, by the keys of their settings."""
    names, values = login.flags[::2], login.flags[1::2]
    return {name[2:].replace("-", "_"): value for name, value in zip(names, values, strict=False)}


def note_options_of_project(site: str, options: Layer) -> None:
    """Notes that a project gave those options, and not the user."""
    noted = store.load("project-logins", site) or []
    if options not in noted:
        store.save("project-logins", site, [*noted, options])


def are_options_of_project(site: str, options: Layer) -> bool:
    noted = store.load("project-logins", site) or []
    return any(each.items() <= options.items() for each in noted)


def file_of(login: LoginSettings) -> Path:
    path = store.file_of("logins", _key(login))
    return path if path.exists() else store.file_of("logins", _place(login))


def _all() -> list[LoginSettings]:
    logins = []
    for facts in store.load_all("logins"):
        with contextlib.suppress(TypeError, KeyError):
            logins.append(LoginSettings.from_json(facts))
    return logins


def _key(login: LoginSettings) -> list[str | None]:
    return [login.site, *_place(login)]


def _place(login: LoginSettings) -> list[str | None]:
    return [login.host, login.user, login.state_dir]
