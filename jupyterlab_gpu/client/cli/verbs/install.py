"""`gpunb install`: makes a private JupyterLab on the cluster."""

from dataclasses import replace

import click

from ...errors import bad_input
from ...events import Notice
from ...setup.install import install
from ...sites import settings
from ...sites.request import Environment, Request
from ...sites.site import Site
from ...state.short_commands import is_site
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..site_command import SiteCommand

_PREFIX = click.Option(
    ["--prefix"], metavar="DIR", help="Where to put it, if home is short of room."
)
_WITH = click.Option(
    ["--with", "packages"], metavar="PACKAGE...", multiple=True, help="Also install these with pip."
)
_FOR_PYTHON = [s for s in settings.ENVIRONMENT if s.key in ("modules", "conda", "pre")]


class _PackagesLast(SiteCommand):
    """Keeps the second package after --with from being taken for a SITE that was left out."""

    def invoke(self, ctx: click.Context) -> object:
        word, project = ctx.params["site"], self._lookup.project
        may_be_package = word and ctx.params["packages"] and project and project.site
        if may_be_package and not is_site(word, self._lookup.sites) and self._follows_with(word):
            ctx.params.update(site=None, more=(word, *ctx.params["more"]))
        return super().invoke(ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        self._words = list(args)
        return super().parse_args(ctx, args)

    def _follows_with(self, word: str) -> bool:
        return any(each.startswith("--with") for each in self._words[: self._words.index(word)])


@click.command(
    "install",
    cls=_PackagesLast,
    groups={
        "Install": (_PREFIX, _WITH),
        "Where to find Python, if gpunb cannot": _FOR_PYTHON,
        "Login": settings.LOGIN,
        "Output": (VERBOSE,),
    },
)
@site_argument()
@click.argument("more", nargs=-1, metavar="")
@click.pass_obj
def command(
    run: Invocation,
    site: Site,
    more: tuple[str, ...],
    prefix: str | None,
    packages: tuple[str, ...],
) -> None:
    """Install JupyterLab for yourself on the cluster, or add packages to it.

    A session uses it when its own environment has no Jupyter, or one too old for gpunb's sidebar.
    It needs no administrator.

    \b
    Examples:
      # In your home folder on the cluster
      gpunb install me@login.example.org
      # In scratch space, with more packages
      gpunb install grete --prefix '$SCRATCH/jupyter' --with torch matplotlib
    """
    if more and not packages:
        raise bad_input(f"{more[0]!r} is not expected here.", advice="Packages go after --with.")
    # The site's own environment is for jobs: its Python may be old, and its modules the nodes' own.
    given = {each.key: site.flags[each.key] for each in _FOR_PYTHON if site.flags.get(each.key)}
    environment = replace(Environment(), **given)
    login = login_settings(site)
    run.catch_signals()
    with run.site_login(login) as site_login:
        install(site_login, Request(site.name, environment=environment), prefix, [*packages, *more])
    run.view.show(Notice(f"Next: {login.command_line('connect')}"))
