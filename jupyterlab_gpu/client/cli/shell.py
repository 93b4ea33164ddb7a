"""gpunb shell"""

import os
from contextlib import nullcontext
from dataclasses import replace

import click

from ..errors import bad_input
from ..sessions.claim import Claim
from ..sessions.find import choose_live
from ..sessions.session import Session
from ..sessions.terminal import run_in_session
from ..sites import settings
from ..sites.request import SHELL
from ..sites.site import Site
from ..tunnel.link import Link
from ..tunnel.remote_command import RemoteCommand
from .invocation import Invocation
from .keyboard import raw_terminal
from .options import VERBOSE, SiteCommand, login_for, site_argument

_NEW = click.Option(["--new"], is_flag=True, help="Take a GPU for this shell alone.")
_OF_A_NEW_JOB = {
    "Resources, with --new": settings.RESOURCES,
    "Environment, with --new": (*settings.ENVIRONMENT, *settings.WORKSPACE),
    "Session, with --new": (*settings.SESSION, settings.PORT),
}


@click.command(
    "shell",
    cls=SiteCommand,
    takes_command=True,
    groups={
        "Login": (*settings.LOGIN, settings.ROUTE),
        "Job": (_NEW,),
        **_OF_A_NEW_JOB,
        "Output": (VERBOSE,),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, new: bool, words: list[str]) -> int:
    """Open a terminal inside a session's job, or run one command there.

    It has the job's GPUs and environment, and exits with the command's status.

    \b
    gpunb shell zrek
    gpunb shell zrek -- nvidia-smi
    gpunb shell zrek --new --k20 -- th
    """
    _check(site, session, new)
    request = replace(site.request(), kind=SHELL)
    login = login_for(site)
    run.signals.install()
    with run.visit(login) as visit:
        claim = Claim(visit)

        def get() -> Session:
            if new:
                return claim.start(request, new=True)
            with run.signals.allowed():
                profile = site.flags.get("profile")
                return claim.adopt(choose_live(visit.cluster(), "shell", session, profile))

        def converse(link: Link) -> int | None:
            on_terminal = os.isatty(0) and os.isatty(1)
            with raw_terminal() if on_terminal else nullcontext():
                return RemoteCommand(link, on_terminal).run(words)

        return run_in_session(claim, get, request.route, converse)


def _check(site: Site, session: str | None, new: bool) -> None:
    if new and session:
        raise bad_input(
            f"--new starts a session, so it cannot be {session!r} too.",
            advice="Name a new one with --name. A command goes after '--'.",
        )
    for setting in (setting for group in _OF_A_NEW_JOB.values() for setting in group):
        if setting.key in site.flags and not new:
            raise bad_input(
                f"{setting.flags.split()[-1]} cannot change a session that is running.",
                advice="Add --new, or leave it out.",
            )
