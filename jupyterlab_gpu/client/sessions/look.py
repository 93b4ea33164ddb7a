"""Questions that the payload answers on the login node, inside an environment."""

import json
import re

from .. import shell
from ..errors import Failure, tail
from ..schedulers import SCHEDULERS, cards
from ..schedulers.cards import Card
from ..schedulers.offer import Offer
from ..schedulers.scheduler import State
from ..sites.request import Request
from . import payload, scripts
from .cluster import Cluster
from .find import observe
from .record import read_problem

Row = list[str]


def look(cluster: Cluster, question: str, path: str | None = None) -> list[Row]:
    """One of look.sh's, with nothing but the user's login profile."""
    command = f"bash {scripts.NODE}/look.sh {question} {shell.path(path) if path else ''}"
    return ask_inside(cluster, Request(cluster.login.site), command)[0]


def ask_inside(cluster: Cluster, request: Request, command: str) -> tuple[list[Row], list[str]]:
    """Rows and warnings. Nothing else is kept, because `--pre` may print a secret."""
    cluster.ensure_payload()
    script = shell.encode(scripts.environment_script(request))
    place = (cluster.state_dir, payload.digest())
    sh = "/bin/sh" if request.environment.container else "bash"  # dash would drop `module`
    facts = dict(cluster.call("inside", *place, sh, command, profile=True, data=script))
    if problem := read_problem(facts.get("problem", "")):
        what, advice = problem
        raise Failure(what, advice=cluster.login.fill_in(advice))
    rows = re.findall(r"^gpunb-row\t(.*)$", facts.get("answer", ""), re.M)
    return [row.split("\t") for row in rows], facts.get("warnings", "").splitlines()


def read_cards(cluster: Cluster, python: str | None) -> list[Card]:
    """Of a server with no scheduler."""
    rows = look(cluster, "gpus", python)
    try:
        report = json.loads(rows[0][0])
    except (IndexError, ValueError):
        raise Failure(
            f"The GPUs of {cluster.host} could not be read.",
            evidence=tail("\n".join(map(" ".join, rows)), 3),
            advice="Check that nvidia-smi runs there, or name the cards with --devices.",
        ) from None
    if not report["gpus"]:
        raise Failure(report["problem"], advice=report["advice"])
    plain = [record for record in cluster.records if record.scheduler == "none"]
    live = [each.record for each in observe(cluster, plain) if each.state is not State.ENDED]
    in_sessions = {device for record in live for device in (record.devices or "").split(",")}
    return [Card.of(gpu, in_sessions) for gpu in report["gpus"] if not gpu["lost"]]


def read_offers(cluster: Cluster, scheduler: str, python: str | None) -> list[Offer]:
    if scheduler == "none":
        return cards.offers(read_cards(cluster, python))
    return SCHEDULERS[scheduler].gpus(cluster.ask)
