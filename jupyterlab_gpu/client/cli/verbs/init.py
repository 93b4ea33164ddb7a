"""`gpunb init`: looks at a cluster, and adds a site to the config file."""

import re
import sys
from collections.abc import Sequence

import click

from ...errors import bad_input, one_of
from ...events import Notice
from ...remote.inspection import FoundEnvironment
from ...setup import config_text
from ...setup.discovery import Discovery, discover, find_profiles
from ...sites import config, settings
from ...sites.site import Site, known_sites
from ..invocation import Invocation
from ..options import VERBOSE, SiteCommand, login_settings, site_argument
from ..output import write

_NAME = click.Option(["--name", "site_name"], metavar="NAME", help="What to call the site.")
_YES = click.Option(["-y", "--yes"], is_flag=True, help="Take the default for each question.")


@click.command(
    "init",
    cls=SiteCommand,
    ignores_project=True,
    groups={
        "Login": (*settings.LOGIN, settings.SCHEDULER),
        "Site": (_NAME, settings.ALL["account"], settings.ALL["scheduler_args"], _YES),
        "Output": (VERBOSE,),
    },
)
@site_argument(metavar="DESTINATION")
@click.pass_obj
def command(run: Invocation, site: Site, site_name: str | None, yes: bool) -> None:
    """Look at a cluster, and add a site for it to your config file.

    It finds the scheduler, the kinds of GPU, your accounts, and where Jupyter is.

    \b
    gpunb init me@login.example.org
    """
    name, login = _name(site, site_name), login_settings(site)
    with run.site_login(login) as site_login:
        node = site_login.login_node()
        run.view.show(Notice(f"Looking at {node.survey.host}..."))
        found = discover(node, site.request())
        asks = not yes and sys.stdin.isatty()
        account = site.flags.get("account") or _account(found, asks)
        profiles = find_profiles(found, account, node.survey.user, node.ask)
    choices = config_text.Choices(name, login.host, login.user, account, _environment(found, asks))
    text = config_text.site_text(found, profiles, choices)
    config.append(config.config_path(), text)
    write(sys.stdout, f"Added to {config.config_path()}:\n\n{text}")
    if not found.gpu_pools:
        run.view.show(Notice("No GPUs were found there.", warning=True))
    if shut := sorted({p.kind for p in found.gpu_pools} - {p.pool.kind for p in profiles}):
        whom = f"the account {account}" if account else "you"
        what = f"No partition with {one_of(shut)} admits {whom}"
        why = f"To see why: gpunb doctor {name} --partition NAME"
        run.view.show(Notice(f"{what}, so there is no profile for that. {why}", warning=True))
    in_use = [each for each in found.environments if each.kind in ("path", "private")]
    if not any(each and each.fits_sidebar for each in (choices.environment, *in_use)):
        write(sys.stdout, f"It has no JupyterLab 4 to use. First: gpunb install {name}")
    write(sys.stdout, f"Next: gpunb connect {name}")


def _name(site: Site, wanted: str | None) -> str:
    """Chooses the new site's name, and refuses one that is taken."""
    known = known_sites()
    if wanted is not None and not re.fullmatch(r"\w[\w.-]*", wanted):
        raise bad_input(f"{wanted!r} cannot name a site.", advice="Use letters, digits and '-'.")
    if wanted or site.name in known:
        name = wanted or site.name
    else:
        name = config_text.name_for(site.name, [n for n, each in known.items() if not each.own])
    if name in known and (known[name].own or name != site.name):
        raise bad_input(
            f"There is already a site called {name}.",
            advice=f"Give another --name, or remove yours from {config.config_path()}.",
        )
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
