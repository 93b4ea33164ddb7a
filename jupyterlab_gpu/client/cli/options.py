"""The options and arguments that verbs share, and those that are made from settings."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import click

from ..errors import bad_input
from ..sites import settings
from ..sites.settings import Setting
from . import completers

F = TypeVar("F", bound=Callable[..., Any])

JSON = click.Option(
    ["--json", "as_json"], is_flag=True, help="Print only JSON on stdout, for scripts."
)
BACKGROUND = click.Option(
    ["--background"], is_flag=True, help="Stay connected with no terminal to keep open."
)


def _log_everything(ctx: click.Context, param: click.Parameter, verbose: bool) -> None:
    if verbose and not ctx.resilient_parsing:
        ctx.obj.verbose = True
        logging.basicConfig(level=logging.DEBUG, format="%(relativeCreated)6.0f ms  %(message)s")


VERBOSE = click.Option(
    ["-v", "--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_log_everything,
    help="Show the commands that run, and tracebacks.",
)


def site_argument(**options: Any) -> Callable[[F], F]:
    return click.argument("site", shell_complete=completers.sites, **options)


def option_for(setting: Setting) -> click.Option:
    return click.Option(
        [*setting.flags.split(), setting.key],
        metavar=setting.metavar or None,
        is_flag=None if setting.metavar else True,
        multiple=setting.repeats,
        default=None,
        shell_complete=completers.values,
        help=setting.help + (" Can be repeated." if setting.repeats else ""),
    )


def checked(key: str, value: object) -> Any:
    """Parses the value that was given for a setting's option, or refuses it as bad input."""
    setting = settings.ALL[key]
    try:
        return setting.check(value)
    except ValueError as error:
        flag = setting.flags.split()[-1]
        raise bad_input(f"{flag} cannot be {value!r}.", advice=str(error)) from error
