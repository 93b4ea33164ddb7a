"""Finds the login for a site's sessions, if they were started with options such as --host.

A place is a host, a user and a state folder.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .. import shell
from ..errors import bad_input
from ..events import Notice, View
from ..schedulers.queue import State
from ..sessions.find import all_sessions
from ..sessions.past import recent_sessions
from ..sessions.session import Session
from ..sites.definition import LOCAL
from ..sites.request import LoginSettings
from ..sites.settings import Layer, as_options
from ..sites.site import Site
from ..ssh.connection import Unreachable
from ..state import logins
from .command_logins import CommandLogins


@dataclass(frozen=True)
class _Place:
    """Where an earlier command left a session."""

    remembered: LoginSettings
    given: Layer  # that command's login options
    inherited: Layer  # those of them that this command does not set itself
    is_overridden: bool  # whether this command names another user or profile

    @property
    def options(self) -> str:
        return shell.words(as_options(self.inherited))


@dataclass(frozen=True)
class RememberedPlaces:
    """Looks at the places that this computer remembers for a site. With none, it contacts none."""

    site: Site
    login_of: Callable[[Site], LoginSettings]
    command_logins: CommandLogins
    view: View
    #: New work follows options that the user gave, but not those of a project that it is not in.
    is_new_work: bool = False

    def login(self, wanted: str | None, ended_too: bool) -> LoginSettings:
        """The login that leads to the session called `wanted`, or else to any that is live.

        A place that does not answer may still have its session, so it is not passed over.
        """
        places = self._places()
        if not any(place.inherited for place in places):
            return self.login_of(self.site)
        occupied: list[tuple[_Place, list[Session]]] = []
        silent = []
        for place in places:
            try:
                sessions = self._sessions_at(place, ended_too)
            except Unreachable as failure:
                failure.advice += self._how_to_avoid(place)
                silent.append(place)
                continue
            is_named = wanted and any(session.is_called(wanted) for session in sessions)
            if is_named or (sessions and not wanted and not place.inherited):
                return self._go_to(place)
            if sessions:
                occupied.append((place, sessions))
        if occupied and not (wanted and silent):
            return self._go_to(self._the_only(occupied))
        return self._go_to(silent[0]) if silent else self.login_of(self.site)

    def _places(self) -> list[_Place]:
        """Those that this command's own options allow. One that needs no others comes first."""
        remembered = [] if self.site.name == LOCAL else logins.of_site(self.site.name)
        asked, places = self.site.asked_for(), []
        for login in remembered:
            given = logins.options_of(login)
            there = {"host": login.host, "state_dir": login.state_dir}
            is_elsewhere = any(asked.get(key, value) != value for key, value in there.items())
            if is_elsewhere or given.get("profile") not in (None, *self.site.profiles):
                continue
            inherited = {key: value for key, value in given.items() if key not in asked}
            if self.is_new_work and logins.are_options_of_project(self.site.name, inherited):
                continue
            is_overridden = asked.get("user", login.user) != login.user or (
                "profile" in given and asked.get("profile") not in (None, given["profile"])
            )
            places.append(_Place(login, given, inherited, is_overridden))
        exact = [place for place in places if not place.is_overridden]
        return sorted(exact or places, key=lambda place: bool(place.inherited))

    def _sessions_at(self, place: _Place, ended_too: bool) -> list[Session]:
        """Its live sessions. A place with none is forgotten, unless those that ended will do."""
        own = self.site.flags
        if place.is_overridden:
            own = {key: value for key, value in own.items() if key == "ssh"}
        inherited = place.given if place.is_overridden else place.inherited
        login = self.login_of(replace(self.site, flags={**inherited, **own}))
        node = self.command_logins.log_in(login)
        if ended_too:
            return recent_sessions(node)
        live = [session for session in all_sessions(node) if session.state is not State.ENDED]
        if not live:
            logins.forget(place.remembered)
            if place.inherited:
                self.view.show(Notice(f"No session is left with {place.options}."))
        return live

    def _the_only(self, occupied: list[tuple[_Place, list[Session]]]) -> _Place:
        """The first, unless another has other sessions. Two login nodes can show the same."""
        (first, its_sessions), *others = occupied
        ids = {session.id for session in its_sessions}
        if first.inherited and any(each.id not in ids for _, found in others for each in found):
            raise bad_input(
                f"{self.site.name} has sessions in {len(occupied)} places.",
                evidence="\n".join(
                    f"{session.id}  {place.options}"
                    for place, found in occupied
                    for session in found
                ),
                advice="Give the options of the one that you mean, or a session's id.",
            )
        return first

    def _go_to(self, place: _Place) -> LoginSettings:
        if place.inherited:
            self.view.show(Notice(f"Using {place.options}, as your session there did."))
        return self.login_of(replace(self.site, flags={**place.inherited, **self.site.flags}))

    def _how_to_avoid(self, place: _Place) -> str:
        if not place.inherited:
            return ""
        return (
            f"\nA session was left there with {place.options}. Options of your own replace those. "
            f"To have gpunb forget them, remove {logins.file_of(place.remembered)}."
        )
