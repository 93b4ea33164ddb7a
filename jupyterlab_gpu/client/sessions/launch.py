"""Gets a session for a plan: an equal one that is live, or else a new one."""

from .. import shell
from ..errors import Failure
from ..schedulers.scheduler import State
from . import credentials, payload, record
from .cluster import Cluster
from .find import all_sessions
from .plan import Plan
from .record import Record
from .session import Session


def find_equal(cluster: Cluster, plan: Plan) -> Session | None:
    fingerprint = plan.request.fingerprint()
    equal = [
        session
        for session in all_sessions(cluster)
        if session.record.readable and session.record.session["fingerprint"] == fingerprint
        if session.state is not State.ENDED and not session.record.finishing
    ]
    return equal[-1] if equal else None


def prepare(cluster: Cluster, plan: Plan) -> None:
    """Everything that can fail before a GPU is taken."""
    if plan.request.check_forwarding and (refusal := cluster.line.connection.forwarding_refusal()):
        raise Failure(
            f"{cluster.login.host} forbids port forwarding, so Jupyter could not be reached.",
            evidence=refusal,
            advice="That is the site's policy: ask it which login node allows 'ssh -L', or how "
            "it wants notebooks reached. If it allows forwarding to its nodes alone, set "
            "check_forwarding = false for the site. No job was submitted.",
        )
    if not cluster.has_payload:
        cluster.install_payload()


def submit(cluster: Cluster, plan: Plan, session_id: str, new: bool) -> Record | None:
    """None if another client has just taken the id or, unless `new`, started an equal session."""
    request = plan.request
    where = cluster.names[plan.scheduler.name]
    twin_mark = f"request-{request.fingerprint()}"
    files = {
        "session.json": record.describe(session_id, request, where, payload.digest(), cluster.now),
        "token": credentials.new_token(),
        "key.pem": credentials.new_key(),
        "log": "",
        "launcher.log": "",
        twin_mark: "",
        **plan.scripts(),
    }
    return cluster.create(
        session_id,
        {name: shell.encode(text) for name, text in files.items()},
        "none" if new else twin_mark,
        plan.command(session_id),
        plan.scheduler.overridden,
    )
