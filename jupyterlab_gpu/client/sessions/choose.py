"""Chooses the session that the user means by a verb's SESSION argument, or by leaving it out."""

from collections.abc import Callable

from ...record.contents import job_name
from ..errors import Failure, say_which
from ..remote.login_node import LoginNode
from ..schedulers.queue import State
from ..state.short_commands import command_for
from .damage import check_usable
from .find import all_sessions, with_all_jobs
from .past import past_sessions
from .restart import what_next
from .session import Session


class HasEnded(Failure):
    def __init__(self, node: LoginNode, session: Session) -> None:
        what = f"{session.id} has ended. {session.ending.message}"
        super().__init__(what, advice=what_next(node, session))
        self.session = session


def choose(
    node: LoginNode,
    verb: str,
    wanted: str | None,
    profile: str | None,
    suits: Callable[[Session], bool] = lambda _: True,
    damaged_too: bool = False,
) -> Session:
    """Takes it by id, name or job id; else the only live one that suits; else the latest.

    `verb` is only for the command that is suggested when there are several. A session whose record
    is damaged is refused unless `damaged_too`.
    """
    login, sessions = node.login, _candidates(node, wanted, profile)
    is_any_live = any(s.record.is_readable and s.state is not State.ENDED for s in sessions)
    damaged = [s for s in sessions if s.record.is_damaged and (wanted or not s.record.closed)]
    if damaged_too and damaged and not is_any_live:
        return damaged[-1]
    if not sessions:
        called = f" called {wanted!r}" if wanted else ""
        raise Failure(
            f"There is no session{called} on {login.site}.",
            advice=f"See what there is with: {login.command_line('list')}",
        )
    if not any(session.record.is_readable for session in sessions):
        if damaged and not damaged[-1].record.closed:
            check_usable(node, damaged[-1].record)
        last = sessions[-1].record
        raise Failure(
            f"The record of {last.id} is damaged, or needs a newer gpunb.",
            advice="If the scheduler lists its job, cancel it. Unless you named it, that is "
            f"{job_name(last.id)}. Then remove {node.folder(last.id)}.",
        )
    sessions = [session for session in sessions if session.record.is_readable]
    live = [session for session in sessions if session.state is not State.ENDED]
    live = list(filter(suits, live)) or live
    if len(live) > 1:
        raise say_which(
            f"There are {len(live)} sessions on {login.site}.",
            (f"{s.id}  {s.state.value}  {s.node or ''}" for s in live),
            command_for(login, verb, live[-1].id),
        )
    return live[0] if live and live[0].is_live else with_all_jobs(node, (live or sessions)[-1])


def choose_live(
    node: LoginNode,
    verb: str,
    wanted: str | None,
    profile: str | None,
    suits: Callable[[Session], bool] = lambda _: True,
) -> Session:
    """As `choose`, but refuses one that has ended."""
    session = choose(node, verb, wanted, profile, suits)
    if session.state is State.ENDED:
        raise HasEnded(node, session)
    check_usable(node, session.record)
    return session


def choose_notebook(node: LoginNode, verb: str, wanted: str | None, profile: str | None) -> Session:
    """As `choose_live`, but refuses one that has no Jupyter."""
    session = choose_live(node, verb, wanted, profile, lambda each: each.has_jupyter)
    if not session.has_jupyter:
        raise Failure(
            f"{session.id} has no Jupyter.",
            advice=f"Open it with: {command_for(node.login, 'shell', session.id)}",
        )
    return session


def as_served(node: LoginNode, session_id: str) -> Session | None:
    """A notebook session that another process here is serving, so the scheduler need not be asked.

    None if it has a next job, or has just begun to end.
    """
    records = [each for each in node.survey.records if each.session_id == session_id]
    if len(records) != 1 or not records[0].is_readable:
        return None
    session = Session(records[0], answered=False)
    return session if session.is_live and session.has_jupyter and session.record.ready else None


def _candidates(node: LoginNode, wanted: str | None, profile: str | None) -> list[Session]:
    """Those that the user may mean, oldest first. Closed records are read only if none is live."""

    def matches(session: Session) -> bool:
        is_called_so = wanted is None or session.is_called(wanted)
        has_profile = profile in (None, session.record.description.profile)
        return session.id == wanted or (is_called_so and has_profile)

    found = {session.id: session for session in all_sessions(node) if matches(session)}
    is_any_live = any(s.record.is_readable and s.state is not State.ENDED for s in found.values())
    if not (is_any_live or wanted in found):
        found = {session.id: session for session in past_sessions(node, wanted, matches)} | found
    if wanted and wanted in found:
        return [found[wanted]]
    return sorted(found.values(), key=lambda session: session.record.created)
