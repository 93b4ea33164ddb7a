"""`gpunb trust`: shows the project's gpunb.toml, and approves it."""

import sys

import click

from ...sites import project_file
from ...state import projects
from ..approval import describe
from ..options import VERBOSE
from ..output import write
from ..project_site import not_in_project


@click.command("trust", params=[VERBOSE])
def command() -> None:
    """Show this project's gpunb.toml, and approve it as it now is.

    It asks no question, so read the file first. Any change to it needs approval again.
    """
    if not (path := project_file.find()):
        raise not_in_project("trust", None)
    file = project_file.read(path)
    write(sys.stdout, describe(file))
    projects.approve(file)
    write(sys.stdout, f"Approved {path}.")
