"""Words the commands that gpunb suggests for a session, as briefly as will work here."""

import contextlib
from collections.abc import Container

from .. import shell
from ..errors import Failure
from ..sites.request import LoginSettings
from . import known, logins
from .projects import sites_here


def command_for(login: LoginSettings, verb: str, session_id: str, *options: str) -> str:
    """By the session's name or id alone if that leads to this login, and else with its site."""
    session = known.with_id(session_id)
    if session and session.is_at(login) and session.login.flags == login.flags:
        return short_command(verb, session_id, *options)
    return login.command_line(verb, session_id, *options)


def short_command(verb: str, session_id: str, *options: str) -> str:
    """The command by name or id alone, for a session that this computer is sure to know."""
    return shell.words(["gpunb", verb, word_for(session_id), *options])


def word_for(session_id: str) -> str:
    """Its name if that means this session and no other thing, and else its id."""
    session = known.with_id(session_id)
    if session and session.is_live and session.name and not session.name.startswith("-"):
        with contextlib.suppress(Failure):  # the user may be editing the config file
            if known.called(session.name) == [session] and not is_site(session.name, sites_here()):
                return session.name
    return session_id


def is_site(word: str, sites: Container[str]) -> bool:
    """Whether it is one of those sites, or an ssh destination that has had a session."""
    if word in sites or word.rpartition("@")[2] in sites:
        return True
    used = [*logins.of_site(word), *(each.login for each in known.remembered())]
    return any(login.site == word for login in used)
