"""`gpunb shell`: opens a terminal or runs a command inside a job."""

import os
from contextlib import closing, nullcontext
from dataclasses import replace

import click

from ....record.contents import SHELL
from ...attach.shell_link import ShellLink
from ...attach.starving import cores_and_memory, starved_gpus
from ...errors import bad_input
from ...events import Notice, View
from ...launch.owner import SessionOwner
from ...sessions.choose import choose_live
from ...sessions.session import Session
from ...sites import settings
from ...sites.site import Site
from ..invocation import Invocation
from ..login import login_settings
from ..options import VERBOSE, site_argument
from ..raw_terminal import raw_terminal
from ..remote_command import RemoteCommand
from ..signal_choice import SignalChoice
from ..signals import Interrupt
from ..site_command import SiteCommand
from ..starting import start_session

_NEW = click.Option(["--new"], is_flag=True, help="Start a job for this shell alone.")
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
        "Job": (_NEW,),
        **_OF_A_NEW_JOB,
        "Login": (*settings.LOGIN, settings.ROUTE),
        "Output": (VERBOSE,),
    },
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, new: bool, words: list[str]) -> int:
    """Open a terminal inside a session's job, or run one command there.

    It has the job's GPUs and environment. gpunb exits with the command's status.

    \b
    Examples:
      # A terminal in the session called exp
      gpunb shell exp
      # One command there
      gpunb shell exp -- nvidia-smi
      # A terminal in a job of its own, which ends when you leave
      gpunb shell me@login.example.org --new -G 1 -t 1h
    """
    _check(site, session, new)
    request = replace(site.request(), kind=SHELL)
    login = login_settings(site)
    run.catch_signals()
    signals = SignalChoice(run)
    with run.site_login(login) as site_login:
        owner = SessionOwner(site_login, signals.before_ready)

        def get() -> Session:
            if new:
                return start_session(run, owner, request, new=True)
            with run.cancellation.allowed():
                profile = site.flags.get("profile")
                return owner.adopt(choose_live(site_login.login_node(), "shell", session, profile))

        with closing(ShellLink(owner, get, request.route)) as shell:
            if owner.submitted_it:
                _announce(run.view, shell.session)
            try:
                with run.cancellation.allowed():
                    status = _run(shell, words)
            except Interrupt as interrupt:
                status = 128 + interrupt.number
                if owner.submitted_it and not interrupt.by_user:
                    owner.leave("shell")  # it ends by itself, once its programs have
                    return status
        if owner.submitted_it:
            owner.stop()
        return status


def _announce(view: View, session: Session) -> None:
    ready = session.record.ready
    size = ready and cores_and_memory(ready.cpus, ready.memory)
    place = f"{session.node}, with {size}" if size else session.node
    if warning := starved_gpus(session.record):
        view.show(Notice(warning, warning=True))
    view.show(Notice(f"Ready on {place}. The job ends with this shell."))


def _run(shell: ShellLink, words: list[str]) -> int:
    on_terminal = os.isatty(0) and os.isatty(1)
    with raw_terminal() if on_terminal else nullcontext():
        status = RemoteCommand(shell.link, on_terminal).run(words)
    if status is None:
        raise shell.why_cut_short()
    return status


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
