"""Works out which site and session a command line means, when it may leave either out."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import click

from ..sites import settings
from ..sites.project import Project
from ..sites.settings import Layer
from ..sites.site import Site, find_site, known_sites
from ..ssh_host.names import SUFFIX
from ..state import known
from ..state.short_commands import is_site
from . import project_site, session_names
from .profile_flags import read_as
from .project_site import missing_site
from .session_names import NamedSession, site_of

# Keys of `ctx.meta`, where `resolve` leaves what `login_settings` needs.
NAMED_SESSION = "gpunb.named_session"
IS_NEW_WORK = "gpunb.is_new_work"


@dataclass(frozen=True)
class Verb:
    """What the lookup needs to know of a verb."""

    name: str
    takes_session: bool
    needs_site: bool
    project_only: bool

    def is_new_work(self, has_new_flag: bool) -> bool:
        """Whether it does more than manage sessions. Only then can a gpunb.toml hold it up."""
        return has_new_flag or (self.needs_site and not self.takes_session)


class SiteLookup:
    """The lookup for one run of a verb.

    The name or id of a session that this computer knows stands for both SITE and SESSION. A verb
    that needs a SITE and is given nothing gets the project's site, or else the only live session.
    """

    def __init__(self, verb: Verb, project: Project | None) -> None:
        self._verb = verb
        self.project = project

    @cached_property
    def sites(self) -> dict[str, Site]:
        return known_sites(self.project)

    def resolve(self, ctx: click.Context, flags: Layer) -> None:
        """Replaces the parsed `site` with a Site, and fills in `session` if one is implied."""
        word = ctx.params.get("site") if self.project or not self._verb.project_only else None
        if word and session_names.sessions_called(bare := word.removesuffix(SUFFIX), self.sites):
            word = bare
        named = self._only_session(ctx, flags) if word is None else self._named(ctx, word, flags)
        if named:
            ctx.meta[NAMED_SESSION] = named
            ctx.params.update(site=named.site(flags, self.sites), session=named.wanted)
            return
        if word is not None and self._is_session_of_project(ctx, word, flags):
            word, ctx.params["session"] = None, word
        if word is None and self.project and self._wants_one_site(ctx, flags):
            word = self.project.site
        if word is not None:
            is_new_work = ctx.meta[IS_NEW_WORK] = self._verb.is_new_work(
                bool(ctx.params.get("new"))
            )
            site = find_site(word, flags, self.sites)
            wanted = ctx.params.get("session")
            ctx.params["site"] = project_site.with_project_login(site, is_new_work, wanted, ctx.obj)
        elif self._verb.project_only:
            raise project_site.not_in_project(self._verb.name, self.project)
        elif self._verb.needs_site:
            raise missing_site()
        elif flags:
            ctx.fail(f"{settings.ALL[next(iter(flags))].flags} needs a SITE.")

    def _wants_one_site(self, ctx: click.Context, flags: Layer) -> bool:
        """Whether the verb acts on one site. `list`, `detach` and `stop --all` look at all."""
        stops_one = self._verb.name == "stop" and not ctx.params.get("every")
        return self._verb.needs_site or stops_one or bool(flags)

    def _is_session_of_project(self, ctx: click.Context, word: str, flags: Layer) -> bool:
        """Whether a lone, unknown word is to be looked up as a session at the project's site."""
        is_alone = (
            self._verb.takes_session and not ctx.params["session"] and not ctx.params.get("new")
        )
        is_in_project = bool(self.project and self.project.site) and "host" not in flags
        return is_alone and is_in_project and session_names.may_be_session(word, self.sites)

    def _only_session(self, ctx: click.Context, flags: Layer) -> NamedSession | None:
        """The session that is meant when neither SITE nor SESSION is given, if there is one."""
        if "host" in flags or self._verb.is_new_work(bool(ctx.params.get("new"))):
            return None
        if not (self.project and project_site.implies_its_site(self.project)):
            return session_names.only_live(self._verb.name) if self._verb.needs_site else None
        if not self._wants_one_site(ctx, {}) or not flags.keys().isdisjoint(
            settings.DESTINATION_KEYS
        ):
            return None
        own = project_site.own_session(self.project, self._verb.name, ctx.obj)
        return NamedSession(own, own.id) if own else None

    def _named(self, ctx: click.Context, word: str, flags: Layer) -> NamedSession | None:
        """The session that the word in SITE's place stands for, if it is no site."""
        verb = self._verb.name
        takes_session = self._verb.takes_session and not ctx.params.get("new")
        is_alone = takes_session and ctx.params["session"] is None
        if is_alone and "host" not in flags and verb != "detach":
            session_names.learn_older_sessions(ctx.obj, word, self.sites)
        found = session_names.sessions_called(word, self.sites)
        if found and is_alone:
            return session_names.choose_named(found, word, verb)
        if found and "host" not in flags:  # with that, the word only labels the site
            raise session_names.not_a_site(word, found[-1], verb, takes_session)
        return None

    def other_meanings(self, word: str) -> Iterator[str]:
        """Lines of advice for a word that was tried as a host name, and did not resolve."""
        if self.project and self.project.is_for(word):
            yield (
                f"{self.project.path} names it. If it is another user's site or ssh alias, that "
                f"file needs its host, under [sites.{word}]."
            )
        own = self.sites.get(self.project.site or "") if self.project else None
        if own and word in own.profiles:
            yield f"Did you mean the profile '--{word}'?"
        for site in difflib.get_close_matches(word, self.sites, n=1, cutoff=0.7):
            yield f"Did you mean the site '{site}'?"
        names = {each.name or each.id for each in known.remembered() if self._verb.takes_session}
        for name in difflib.get_close_matches(word, names - {word}, n=1):
            yield f"Did you mean the session '{name}'? 'gpunb list' shows them all."

    def spell_out_profiles(
        self, params: list[click.Parameter], args: list[str]
    ) -> tuple[Site | None, list[str]]:
        """Finds the site among the words, and rewrites its `--NAME` as `--profile=NAME`.

        A profile keeps its flag even against an option of the same name. So which word is SITE
        depends on the site, and each one that is named is tried.
        """
        for word in [] if self._verb.project_only else args:
            site = self._site_for(word)
            if site and (reading := read_as(site, params, args)).first_argument == word:
                return site, reading.spelt_out()
        if site := self._implied_site("--new" in args):
            reading = read_as(site, params, args)
            first, may_be_session = (
                reading.first_argument,
                self._verb.takes_session and self.project,
            )
            if (
                not first
                or self._verb.project_only
                or (may_be_session and not is_site(first, self.sites))
            ):
                return site, reading.spelt_out()
        return None, args

    def _site_for(self, word: str) -> Site | None:
        """The defined site that a word names, or that has a session of that name."""
        site = self.sites.get(word) or self.sites.get(word.rpartition("@")[2])
        if site or word.startswith("-") or not self._verb.takes_session:
            return site
        return next((site_of(each, self.sites) for each in known.called(word)[-1:]), None)

    def _implied_site(self, has_new_flag: bool) -> Site | None:
        """The defined site that is meant when none is named."""
        if self.project and (name := self.project.site):
            takes_any = self._verb.is_new_work(has_new_flag) or not self._verb.needs_site
            if takes_any or project_site.implies_its_site(self.project):
                return find_site(name, {}, self.sites)
        live = (
            [each for each in known.remembered() if each.is_live]
            if self._verb.takes_session
            else []
        )
        return site_of(live[0], self.sites) if len(live) == 1 and self._verb.needs_site else None
