"""Lists the sites, sessions, profiles and environments that can complete a word in a shell."""

import re
from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem

from ..errors import Failure
from ..sites.site import Site
from ..state import known
from ..state.known import KnownSession
from ..state.projects import approved_project, sites_here
from ..state.short_commands import word_for

_VERBS_FOR_ENDED = ("logs", "renew", "report")
_PLAIN_WORD = re.compile(r"\w[\w.+-]*")


def sites(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    """Sessions too, where one may stand in SITE's place."""
    takes_session = any(each.name == "session" for each in ctx.command.params)
    sessions = _session_words(ctx, known.remembered()) if takes_session else []
    return _matching(dict.fromkeys([*sessions, *_known()]), start)


class SessionWord(click.types.StringParamType):
    """SESSION, which is completed from the sessions of the site before it."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        site = str(ctx.params.get("site"))
        sites = (site, site.rpartition("@")[2])
        there = [each for each in known.remembered() if each.login.site in sites]
        return _matching(_session_words(ctx, there), incomplete)


def profile_flags(ctx: click.Context, start: str) -> list[CompletionItem]:
    flags = (f"--{name}" for name in _named_site(ctx).profiles)
    return _matching(flags, start) if start.startswith("-") else []


def values(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    site = _named_site(ctx)
    names = {"profile": site.profiles, "environment": site.environments}
    return _matching(names.get(param.name or "", ()), start)


def _known() -> dict[str, Site]:
    """The known sites, or none if the config file is broken."""
    try:
        return sites_here()
    except Failure:
        return {}


def _named_site(ctx: click.Context) -> Site:
    name = str(ctx.params.get("site") or next(iter(ctx.args), "")).rpartition("@")[2]
    sites = _known()
    if (not name or name.startswith("-")) and (project := approved_project()):
        name = (project.site or "").rpartition("@")[2]
    if name not in sites and (found := known.called(name)):
        name = found[-1].login.site
    return sites.get(name, Site(name))


def _session_words(ctx: click.Context, sessions: list[KnownSession]) -> list[str]:
    """Each one's name if no shell needs that quoted, and else its id."""
    ended_too = ctx.command.name in _VERBS_FOR_ENDED
    words = []
    for each in sessions:
        name = each.name if each.name and _PLAIN_WORD.fullmatch(each.name) else None
        if each.is_live:
            words.append(word_for(each.id) if name else each.id)
        elif ended_too and name:
            words.append(name)
    return list(dict.fromkeys(words))


def _matching(words: Iterable[str], start: str) -> list[CompletionItem]:
    return [CompletionItem(word) for word in words if word.startswith(start)]
