"""Lists the sites, profiles and environments that can complete a word in the user's shell."""

from collections.abc import Iterable

import click
from click.shell_completion import CompletionItem

from ..errors import Failure
from ..sites.site import Site, known_sites


def sites(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    return _matching(_known(), start)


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
        return known_sites()
    except Failure:
        return {}


def _named_site(ctx: click.Context) -> Site:
    name = str(ctx.params.get("site") or next(iter(ctx.args), "")).rpartition("@")[2]
    return _known().get(name, Site(name))


def _matching(words: Iterable[str], start: str) -> list[CompletionItem]:
    return [CompletionItem(word) for word in words if word.startswith(start)]
