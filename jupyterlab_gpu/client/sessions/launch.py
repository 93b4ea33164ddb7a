"""Gets a session for a plan: an equal one that is live, or else a new one."""

from dataclasses import replace

from .. import shell
from ..errors import Failure
from ..schedulers.cards import idlest
from ..schedulers.scheduler import State
from . import credentials, payload, record
from .cluster import Cluster
from .find import all_sessions
from .look import read_cards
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


def prepare(cluster: Cluster, plan: Plan) -> Plan:
    """Everything that can fail before a GPU is taken."""
    request = plan.request
    if request.check_forwarding and not request.work:
        check_forwarding(cluster)
    cluster.ensure_payload()
    gpus = request.resources.gpus
    if plan.scheduler.name != "none" or not (gpus and gpus.number):
        return plan
    picked = idlest(read_cards(cluster, request.python), gpus)
    warnings = (*request.warnings, *filter(None, (card.warning for card in picked)))
    devices = ",".join(card.device for card in picked)
    return replace(plan, request=replace(request, warnings=warnings), picked=devices)


def check_forwarding(cluster: Cluster) -> None:
    if refusal := cluster.line.connection.forwarding_refusal():
        raise Failure(
            f"{cluster.login.host} forbids port forwarding, so Jupyter could not be reached.",
            evidence=refusal,
            advice="That is the site's policy: ask it which login node allows 'ssh -L', or how "
            "it wants notebooks reached. If it allows forwarding to its nodes alone, set "
            "check_forwarding = false for the site. No job was submitted.",
        )


def submit(cluster: Cluster, plan: Plan, session_id: str, new: bool) -> Record | None:
    """None if another client has just taken the id or, unless `new`, started an equal session."""
    request = plan.request
    where = cluster.names[plan.scheduler.name]
    twin_mark = f"request-{request.fingerprint()}"
    facts = {"cluster": where, "payload": payload.digest(), "created": cluster.now}
    files = {
        "session.json": record.describe(session_id, request, **facts, devices=plan.devices),
        "token": credentials.new_token(),
        "key.pem": credentials.new_key(),
        "log": "",
        "launcher.log": "",
        twin_mark: "",
        **plan.scripts(session_id),
    }
    return cluster.create(
        session_id,
        {name: shell.encode(text) for name, text in files.items()},
        "none" if new else twin_mark,
        plan.command(session_id),
        plan.scheduler.overridden,
    )
