"""`gpunb shell` from login to the command's end."""

from collections.abc import Callable
from contextlib import closing

from ...node import protocol
from ..errors import Failure
from ..signals import Interrupt
from ..tunnel.link import Link
from .attachment import Attachment
from .claim import Claim
from .events import Notice
from .session import Session


def run_in_session(
    claim: Claim, get: Callable[[], Session], route: str | None, run: Callable[[Link], int | None]
) -> int:
    """`get` starts the session or finds it. One that we started ends with the command."""
    signals = claim.visit.signals
    with claim.unless_abandoned():
        session = claim.await_ready(get())
        if not session.record.offers(protocol.EXEC):
            raise Failure(
                f"An older gpunb started {session.id}, so it cannot open a shell.",
                advice="Use a terminal in its JupyterLab, or add --new.",
            )
        cluster = claim.visit.cluster()
        with signals.allowed():
            attachment = Attachment(cluster, session, route)
    if claim.ours:
        claim.visit.view.show(Notice(f"Ready on {session.node}. The job ends with this shell."))
    with closing(attachment):
        try:
            with signals.allowed():
                status = run(attachment.tunnel.link)
                if status is None:
                    raise _cut_short(claim, session, attachment)
        except Interrupt as interrupt:
            if claim.ours and not interrupt.by_user:
                claim.leave("shell")  # it ends by itself, once its programs have
                return 128 + interrupt.number
            status = 128 + interrupt.number
    if claim.ours:
        claim.stop()
    return status


def _cut_short(claim: Claim, session: Session, attachment: Attachment) -> Failure:
    connected = claim.visit.cluster().line.connection.answers(2)
    if connected and (ended := attachment.if_ended()):
        return Failure(ended.ending.message, advice=ended.ending.advice)
    return Failure(
        f"The connection to {session.id} was lost, and the shell with it.",
        advice=f"Programs under nohup or tmux go on.\n{claim.next_steps('shell')}",
    )
