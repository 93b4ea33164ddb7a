"""`gpunb ssh-config`: prints or installs what makes `ssh NAME.gpunb` work."""

import os
import sys

import click

from ...errors import Failure
from ...ssh_host import include, stanza
from ..options import VERBOSE
from ..output import write


@click.command("ssh-config", params=[VERBOSE])
@click.option("--install", is_flag=True, help="Add it to your ssh config, after asking.")
@click.option("-y", "--yes", is_flag=True, help="With --install, do not ask.")
def command(install: bool, yes: bool) -> None:
    """Print or install the ssh config that makes the host NAME.gpunb lead into a job.

    NAME is any session's name or id, as in 'ssh exp.gpunb nvidia-smi'. It also works for scp, sftp,
    rsync and editors.

    \b
    Examples:
      # Set it up, once for all sessions
      gpunb ssh-config --install
      # Only print it
      gpunb ssh-config
    """
    # Links are not followed: pipx's is the path that outlasts a reinstall.
    text = stanza.for_all_sessions(os.path.abspath(sys.argv[0]))
    if not install:
        write(sys.stdout, text, end="")
        return
    config, was_included = include.users_config(), include.is_included()
    if not (was_included or yes or _agrees(f"Add '{include.LINE}' at the top of {config}?")):
        raise Failure("Nothing was changed.", advice="'gpunb ssh-config' prints the stanza.")
    include.write_stanza(text)
    if was_included:
        write(
            sys.stdout, f"{config} already includes {include.stanza_file()}, which is up to date."
        )
    else:
        include.add_line()
        write(sys.stdout, f"Added '{include.LINE}' to {config}.")
    write(sys.stdout, "With a session's name or id: ssh NAME.gpunb, or gpunb code NAME")


def _agrees(question: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise Failure(
            "gpunb asks before it changes your ssh config, and there is no terminal to ask on.",
            advice="Run it in a terminal, or add --yes.",
        )
    return click.confirm(question, default=True, err=True)
