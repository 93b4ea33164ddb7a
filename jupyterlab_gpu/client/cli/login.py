"""Works out how the running verb logs in, and asks for the host if its preset has none."""

import sys
from functools import cache

import click

from ..errors import bad_input
from ..sites.config import config_path
from ..sites.request import LoginSettings
from ..sites.site import Site
from ..ssh.destination import is_alias
from .invocation import Invocation
from .options import checked
from .site_lookup import IS_NEW_WORK, NAMED_SESSION


def login_settings(site: Site, ended_too: bool = False) -> LoginSettings:
    """How to log in to the site, with any login options that its sessions were started with."""
    from ..launch.remembered_places import RememberedPlaces

    ctx = click.get_current_context()
    run: Invocation = ctx.obj
    if named := ctx.meta.get(NAMED_SESSION):
        way_there: Site = named.way_there(site)
        return way_there.login(is_alias, _ask_for_host)
    ask_once = cache(_ask_for_host)
    is_new_work = bool(ctx.meta.get(IS_NEW_WORK))
    places = RememberedPlaces(
        site, lambda each: each.login(is_alias, ask_once), run.logins, run.view, is_new_work
    )
    return places.login(ctx.params.get("session"), ended_too)


def _ask_for_host(site: str) -> str:
    keep = f'host = "..." under [sites.{site}] in {config_path()}'
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise bad_input(
            f"The guide that the {site} preset comes from does not name its login host.",
            advice=f"Give it with --host, or write {keep}.",
        )
    click.echo(
        f"The {site} preset has no login host. To be asked only once, write {keep}.", err=True
    )
    return str(checked("host", click.prompt("Login host", err=True).strip() or " "))
