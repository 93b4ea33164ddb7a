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
    """Show this project's gpunb.toml, and approve it.

    That file chooses where you log in, and can run code there as you, so gpunb uses it only once it
    is approved. This command does not ask, so read the file first. Any change to the file needs a
    new approval.

    \b
    Example:
      # In a project that you have cloned, after reading its gpunb.toml
      gpunb trust
    """
    if not (path := project_file.find()):
        raise not_in_project("trust", None)
    file = project_file.read(path)
    write(sys.stdout, describe(file))
    projects.approve(file)
    write(sys.stdout, f"Approved {path}.")
