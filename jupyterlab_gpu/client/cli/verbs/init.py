"""`gpunb init`: looks at a cluster, and adds a site to the config file or a project."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import click

from ...errors import Failure, bad_input, one_of
from ...events import Notice
from ...remote.inspection import FoundEnvironment
from ...setup import config_text
from ...setup.config_text import Choices
from ...setup.discovery import Discovery, Profile, discover, find_profiles
from ...sites import config, published, settings
from ...sites.published import Publication
from ...sites.site import Site, known_sites
from .. import new_project, publications
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand

_NAME = click.Option(["--name", "site_name"], metavar="NAME", help="What to call the site.")
_YES = click.Option(["-y", "--yes"], is_flag=True, help="Take the default for each question.")
_PROJECT = click.Option(["--project"], is_flag=True, help="Also write a gpunb.toml in this folder.")


@click.command(
    "init",
    cls=SiteCommand,
    ignores_project=True,
    groups={
        "The new site": (_NAME, settings.ALL["account"], _PROJECT, _YES),
        "Scheduler": (settings.SCHEDULER, settings.ALL["scheduler_args"]),
        "Login": settings.LOGIN,
        "Output": (VERBOSE,),
    },
)
@site_argument(metavar="DESTINATION")
@click.pass_obj
def command(run: Invocation, site: Site, site_name: str | None, yes: bool, project: bool) -> None:
    """Look at a cluster, and save it as a site in your config file.

    DESTINATION is what you would give to ssh. gpunb finds the scheduler, the kinds of GPU, your
    accounts, and where Jupyter is. With --project, DESTINATION may also be a site from 'gpunb
    sites'.

    \b
    Examples:
      # Save a cluster, so that 'gpunb connect lab' reaches it
      gpunb init me@login.example.org --name lab
      # Make this folder a project that runs at a known site
      gpunb init grete --project
    """
    path = new_project.free_path() if project else None
    name = site.name
    if not path or site_name or site.flags or name not in known_sites():
        name = _add_site(run, site, site_name, yes)
    if path:
        added = known_sites()[name]
        new_project.write_project(run.view, path, added, login_settings(added))
    write(sys.stdout, "Next: gpunb connect" if path else f"Next: gpunb connect {name}")


def _add_site(run: Invocation, site: Site, wanted: str | None, yes: bool) -> str:
    """Adds the site to the config file, and returns its name."""
    name, login = _name(site, wanted), login_settings(site)
    chosen = Choices(name, login.host, login.user, None, None, site.flags.get("state_dir"))
    asks = not yes and sys.stdin.isatty()
    with run.site_login(login) as site_login:
        node = site_login.login_node()
        run.view.show(Notice(f"Looking at {node.survey.host}..."))
        if login.host and (publication := publications.offer(node, run.view, yes)):
            return _add_published(publication, site, chosen, bool(wanted), asks)
        found = discover(node, site.request())
        account = site.flags.get("account") or _account(found, asks)
        profiles = find_profiles(found, account, node.survey.user, node.ask)
    chosen = replace(chosen, account=account, environment=_environment(found, asks))
    _append(config_text.site_text(found, profiles, chosen))
    _warn_of_gaps(run, found, profiles, chosen)
    return name


def _add_published(
    publication: Publication, site: Site, chosen: Choices, is_named: bool, asks: bool
) -> str:
    """Copies one of its sites, and adds the way by which this user has just logged in."""
    names = list(publication.sites)
    host = (chosen.host or "").rpartition("@")[2]
    fitting = [n for n in names if host in (n, publication.sites[n].settings.get("host"))] or names
    theirs = fitting[_choose("Which site?", fitting) if len(fitting) > 1 and asks else 0]
    name = chosen.name if is_named or site.preset else _unless_taken(theirs)
    chosen = replace(chosen, name=name, account=site.flags.get("account"))
    published.keep(publication, theirs, name)
    write(sys.stdout, f"Copied it to {published.path_of(name)}")
    _append(config_text.text_over_published(chosen, site.flags.get("scheduler_args", ())))
    return name


def _unless_taken(name: str) -> str:
    if name in config.read(config.config_path()):
        raise _taken(name)
    return name


def _taken(name: str) -> Failure:
    return bad_input(
        f"There is already a site called {name}.",
        advice=f"Give another --name, or remove yours from {config.config_path()}.\n"
        f"To make this folder a project of that site: gpunb init {name} --project",
    )


def _append(text: str) -> None:
    config.append(config.config_path(), text)
    write(sys.stdout, f"Added to {config.config_path()}:\n\n{text}")


def _warn_of_gaps(
    run: Invocation, found: Discovery, profiles: list[Profile], chosen: Choices
) -> None:
    name = chosen.name
    if not found.gpu_pools:
        run.view.show(Notice("No GPUs were found there.", warning=True))
    if shut := sorted({p.kind for p in found.gpu_pools} - {p.pool.kind for p in profiles}):
        whom = f"the account {chosen.account}" if chosen.account else "you"
        what = f"No partition with {one_of(shut)} admits {whom}"
        why = f"To see why: gpunb doctor {name} --partition NAME"
        run.view.show(Notice(f"{what}, so there is no profile for that. {why}", warning=True))
    in_use = [each for each in found.environments if each.kind in ("path", "private")]
    if not any(each and each.fits_sidebar for each in (chosen.environment, *in_use)):
        write(sys.stdout, f"It has no JupyterLab 4 to use. First: gpunb install {name}")


def _name(site: Site, wanted: str | None) -> str:
    """Chooses the new site's name, and refuses one that is taken."""
    known = known_sites()
    if wanted is not None and not published.is_plain_name(wanted):
        raise bad_input(f"{wanted!r} cannot name a site.", advice="Use letters, digits and '-'.")
    if wanted or site.name in known:
        name = wanted or site.name
    else:
        name = config_text.name_for(site.name, [n for n, each in known.items() if not each.own])
    if name in known and (known[name].own or name != site.name):
        raise _taken(name)
    if name == "local" and name == site.name and "host" in site.flags:
        raise bad_input("'local' is this computer.", advice="Give the destination in its place.")
    return name


def _account(found: Discovery, asks: bool) -> str | None:
    if len(found.accounts) > 1 and asks:
        return found.accounts[_choose("Which account should jobs be charged to?", found.accounts)]
    return next(iter(found.accounts), None)


def _environment(found: Discovery, asks: bool) -> FoundEnvironment | None:
    """Chooses the default environment. None where the login shell's own Jupyter will do."""
    if any(each.kind == "path" and each.fits_sidebar for each in found.environments):
        return None
    named = [each for each in found.environments if each.kind not in ("path", "private")]
    fitting = [each for each in named if each.fits_sidebar]
    if len(fitting) > 1 and asks:
        labels = [f"{each.place} ({each.description})" for each in fitting]
        return fitting[_choose("Which environment should notebooks use?", labels)]
    return next(iter(fitting), None)


def _choose(question: str, answers: Sequence[str]) -> int:
    numbered = (f"  {number}. {answer}" for number, answer in enumerate(answers, 1))
    write(sys.stderr, "\n".join([question, *numbered]))
    chosen: int = click.prompt("Number", 1, type=click.IntRange(1, len(answers)), err=True)
    return chosen - 1
