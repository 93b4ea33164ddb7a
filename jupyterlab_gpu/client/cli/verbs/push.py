"""`gpunb push`: sends what has changed in the project to the cluster."""

import click

from ...sites import settings
from ...sites.site import Site
from .. import pushing
from ..invocation import Invocation
from ..options import VERBOSE
from ..project_login import SITE, project_login
from ..site_command import Reports, SiteCommand

_YES = click.Option(["-y", "--yes"], is_flag=True, help="Do not ask before a large first push.")


@click.command(
    "push",
    cls=SiteCommand,
    project_only=True,
    reports=Reports.SESSION,
    groups={
        "Files": (settings.ALL["dir"], _YES),
        "Login": (SITE, *settings.LOGIN),
        "Output": (VERBOSE,),
    },
)
@click.pass_obj
def command(run: Invocation, site: Site, yes: bool) -> None:
    """Send this project's changed files to its folder on the cluster.

    A project is a folder with a gpunb.toml. A push never overwrites a file that has changed on the
    cluster, and deletes only files that it sent. 'gpunb connect', 'submit' and 'shell --new' push
    by themselves.

    \b
    Examples:
      # Send your edits to the project's site
      gpunb push
      # Send them to another site
      gpunb push --site grete
    """
    with project_login(run, site, "push") as (site_login, place):
        pushed = pushing.push_project(run, site_login, place, asks=not yes)
    pushing.require_all_sent(run.view, pushed)
