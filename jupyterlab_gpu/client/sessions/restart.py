"""Tells the user what to do about a session that has ended."""

from ..remote.login_node import LoginNode
from ..schedulers import QUEUEING
from ..sites.restart import restart_command
from .session import Session


def what_next(node: LoginNode, session: Session, *options: str) -> str:
    """The advice for its ending, and how to start it again, with `options` that no record holds."""
    detected = next((s.name for s in QUEUEING if node.survey.cluster_names.get(s.name)), None)
    again = restart_command(node.login, session.record.description, detected, *options)
    advice = node.login.fill_in(session.ending.advice)
    return "\n".join(filter(None, [advice, f"To start it again: {again}"]))
