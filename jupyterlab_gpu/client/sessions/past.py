"""Finds sessions whose records are closed, which the survey leaves out."""

from collections.abc import Callable

from ...record.contents import id_prefix
from ..remote.login_node import LoginNode
from .find import all_sessions, observe, remember_all
from .session import Session, by_session

RECENT_SECONDS = 24 * 3600


def recent_sessions(node: LoginNode) -> list[Session]:
    """Those that are live, or were seen to end in the last day. The oldest is first."""
    closed = observe(node, [record for record in node.closed_lately() if record.closed])
    were_open = [job for session in all_sessions(node) for job in session.all_jobs]
    return remember_all(node, list(filter(_is_recent, by_session([*were_open, *closed]))))


def past_sessions(
    node: LoginNode, wanted: str | None, matches: Callable[[Session], bool]
) -> list[Session]:
    """Some closed sessions that match, among which is the latest that does.

    `wanted` may be an id or a name, and then it says where to look first.
    """
    for prefix in (wanted, id_prefix(wanted), "") if wanted else ("",):
        if found := _latest(node, prefix, matches):
            return by_session(found)
    return []


def _latest(node: LoginNode, prefix: str, matches: Callable[[Session], bool]) -> list[Session]:
    found: list[Session] = []
    for page in node.latest_records(prefix):
        closed = [record for record in page if record.closed]
        found += filter(matches, observe(node, closed))
        # Those on later pages were closed earlier still, and were made before that.
        reached = min((r.closed.at for r in closed if r.closed and r.closed.at), default=0)
        if any(s.record.is_readable and s.record.created >= reached for s in found):
            break
    return found


def _is_recent(session: Session) -> bool:
    record = session.record
    closed_at = (record.closed.at if record.closed else None) or record.read_at
    return record.read_at - closed_at < RECENT_SECONDS
