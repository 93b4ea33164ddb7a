"""`gpunb pull`: brings back what has changed on the cluster."""

import os
from pathlib import Path

import click

from ... import shell
from ...errors import Failure, bad_input
from ...events import Notice, View
from ...launch.project_copy import settle_jobs
from ...sites import settings
from ...sites.site import Site
from ...sync.pull import Pulled, pull
from .. import file_lists
from ..invocation import Invocation
from ..options import VERBOSE
from ..project_login import SITE, project_login
from ..project_warnings import warn_of_other_clone
from ..site_command import Reports, SiteCommand


@click.command(
    "pull",
    cls=SiteCommand,
    project_only=True,
    reports=Reports.SESSION,
    groups={
        "Files": (settings.ALL["dir"],),
        "Login": (SITE, *settings.LOGIN),
        "Output": (VERBOSE,),
    },
)
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.pass_obj
def command(run: Invocation, site: Site, paths: tuple[str, ...]) -> None:
    """Bring back the files that have changed in this project's folder on the cluster.

    It never deletes a file, and never overwrites one that has changed here. With PATHs, it brings
    just those files and folders, even if the project ignores them.

    \b
    Examples:
      # Everything that has changed, notebooks included
      gpunb pull
      # One file, even if .gitignore names it
      gpunb pull checkpoints/best.pt
    """
    with project_login(run, site, "pull") as (site_login, place):
        named = [_from_root(path, place.project.root) for path in paths]
        warn_of_other_clone(run.view, site_login.login, place)
        with run.cancellation.allowed():
            settle_jobs(site_login.login_node(), site.request())
        pulled = pull(site_login, place, [] if "." in named else named)
    _report(run.view, pulled, place.project.root)
    if pulled.missing:
        raise _not_there(pulled, place.project.root)
    if pulled.problems:
        raise Failure(
            f"{file_lists.count(pulled.problems)} could not be fetched.",
            evidence=file_lists.problems(pulled.problems),
            advice="Mend that, or rename it on one side, and pull again.",
        )


def _from_root(path: str, root: Path) -> str:
    full = Path(os.path.abspath(path))
    for inside in (full, full.resolve()):
        if inside.is_relative_to(root):
            return inside.relative_to(root).as_posix()
    raise bad_input(
        f"{path} is not inside the project, which is {root}.",
        advice="Give the path that it is to have on this computer, such as results/model.pt.",
    )


def _not_there(pulled: Pulled, root: Path) -> Failure:
    advice = "Give each file or folder by its name. Patterns such as *.pt are not expanded there."
    if near := next(filter(None, pulled.missing.values()), None):
        advice = f"Did you mean {_as_typed(near, root)}?"
    what = f"{file_lists.name(pulled.folder)} has no {file_lists.some(pulled.missing)}."
    return Failure(what, evidence=file_lists.problems(pulled.problems), advice=advice)


def _as_typed(path: str, root: Path) -> str:
    return file_lists.name(shell.word(os.path.relpath(root / path)))


def _report(view: View, pulled: Pulled, root: Path) -> None:
    folder = file_lists.name(pulled.folder)
    if pulled.fetched:
        names = f": {file_lists.some(pulled.fetched)}" if len(pulled.fetched) > 1 else "."
        view.show(Notice(f"Fetched {file_lists.with_size(pulled.fetched)} from {folder}{names}"))
    elif not (pulled.conflicts or pulled.problems or pulled.missing):
        view.show(Notice(f"Nothing has changed in {folder}."))
    if pulled.ignored:
        way = f"To get one: gpunb pull {_as_typed(pulled.ignored[0], root)}"
        view.show(Notice(f"Ignored, so left there: {file_lists.some(pulled.ignored)}. {way}"))
    if pulled.gone:
        what = "Gone from there, but kept here, and the next push sends it again"
        view.show(Notice(f"{what}: {file_lists.some(pulled.gone)}"))
    if pulled.conflicts:
        pairs = file_lists.lines(
            f"    {file_lists.name(path)}: the cluster's is now in {file_lists.name(beside)}"
            for path, beside in pulled.conflicts.items()
        )
        text = (
            f"{file_lists.count(pulled.conflicts)} changed both here and on the cluster. Both "
            f"versions are kept.\n{pairs}\nMerge what you want into yours, which the next push "
            "sends, and delete the copy."
        )
        view.show(Notice(text, warning=True))
