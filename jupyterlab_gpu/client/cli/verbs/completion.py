"""`gpunb completion`: prints a shell's completion script."""

import os
import sys

import click
from click.shell_completion import get_completion_class

from ....record import variables
from ...errors import bad_input
from ..output import write

_SHELLS = ("bash", "zsh", "fish")


@click.command("completion")
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.pass_context
def command(ctx: click.Context, shell: str | None) -> None:
    """Print the script that lets Tab complete commands, options, sites and sessions.

    \b
    Examples:
      # In ~/.bashrc
      eval "$(gpunb completion bash)"
      # In ~/.zshrc, after compinit
      eval "$(gpunb completion zsh)"
      # In ~/.config/fish/config.fish
      gpunb completion fish | source
    """
    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    kind = get_completion_class(shell) if shell in _SHELLS else None
    if kind is None:
        raise bad_input("gpunb cannot tell your shell.", advice="Name it: bash, zsh or fish.")
    write(sys.stdout, kind(ctx.find_root().command, {}, "gpunb", variables.COMPLETE).source())
