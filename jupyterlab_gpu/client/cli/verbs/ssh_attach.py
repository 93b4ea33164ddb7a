"""`gpunb ssh-attach`: has the background process take the session that `ssh-proxy` needs."""

import click

from ...control.attachments import NEEDS_LOGIN
from ...errors import Failure
from ...events import Event, Ready
from ...sites.site import Site
from ...ssh.connection import Refused
from ...ssh_host.names import SUFFIX
from ...state import known
from .. import session_names
from ..attach_on_demand import ensure_attached
from ..attached import attached_here
from ..display import Display
from ..invocation import Invocation
from ..options import site_argument
from ..prompts import has_a_terminal
from ..site_command import SiteCommand


class _WithoutAddress(Display):
    """Leaves the address out: it holds the token, and an editor logs what ssh prints."""

    def show(self, event: Event) -> None:
        if not isinstance(event, Ready):
            super().show(event)


@click.command("ssh-attach")
@click.argument("name")
@click.pass_obj
def command(run: Invocation, name: str) -> None:
    """Attach the session that has this name or id. It is never taken for a site or a host."""
    run.view = _WithoutAddress(progress_on_stdout=False)
    if not (found := known.called(name)):
        raise Failure(
            f"This computer knows no session called {name}.",
            advice=f"Put a name or an id from 'gpunb list' before {SUFFIX}. For a session from "
            "another computer, run 'gpunb list SITE' first.",
        )
    # An editor goes on trying, and each login may send a prompt to the user's phone.
    if not (last := found[-1]).is_live:
        raise Failure(
            f"{last.id} has ended.",
            advice=f"This says why, and how to start it again: gpunb open {last.id}",
        )
    named = session_names.choose_named(found, name, "open")
    session = named.known
    # For the same reason, a login that has been refused is tried again only from a terminal.
    run.may_prompt = has_a_terminal()
    if not run.may_prompt and any(
        each.phase == NEEDS_LOGIN for each in attached_here(None, session.id)
    ):
        raise _needs_login(session)
    try:
        _attach.main([session.id, f"--wanted={named.wanted}"], standalone_mode=False, obj=run)
    except Refused as refusal:
        raise refusal if run.may_prompt else _needs_login(session, refusal.evidence) from None


def _needs_login(session: known.KnownSession, evidence: str = "") -> Failure:
    return Failure(
        f"gpunb cannot log in to {session.login.host} unaided, and there is no terminal in which "
        "to ask for a code or a key's passphrase.",
        evidence=evidence,
        advice=f"Log in from one, and then try again: gpunb open {session.id} --no-browser",
    )


@click.command("open", cls=SiteCommand, groups={})
@site_argument()
@click.argument("session", required=False)
@click.option("--wanted")
@click.pass_obj
def _attach(run: Invocation, site: Site, session: str, wanted: str) -> None:
    """Finds the site by the id, and attaches `wanted`: a name that a newer session may have now."""
    ensure_attached(run, site, wanted, "open")
