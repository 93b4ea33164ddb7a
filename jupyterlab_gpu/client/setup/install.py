"""Runs install.sh on the login node, apart from the connection, and follows it."""

import secrets
from contextlib import suppress

from .. import shell
from ..errors import Failure, bad_input, tail
from ..sessions import payload, scripts
from ..sessions.cluster import Cluster
from ..sessions.events import Notice, Progress
from ..sessions.follow import Growth
from ..sessions.record import Record
from ..sessions.visit import Visit
from ..signals import Interrupt
from ..sites.request import Request

_STEP = "gpunb: "


def install(visit: Visit, request: Request, prefix: str | None, packages: list[str]) -> None:
    """`request` has the environment in which to look for a Python."""
    with visit.signals.allowed():
        cluster = visit.cluster()
        cluster.ensure_payload()
    folder = f"{cluster.state_dir}/installs/{secrets.token_hex(4)}"
    _begin(cluster, folder, request, prefix, packages)
    try:
        with visit.signals.allowed(), cluster.line.patiently():
            record, log = _follow(visit, folder)
    except Interrupt:
        facts = dict(cluster.call("abandon_install", folder))
        if "adding" in facts:
            visit.view.show(Notice("pip is finishing by itself, to leave the environment whole."))
        else:
            visit.view.show(Notice("Cancelled. Sessions are as they were."))
        raise
    with suppress(Failure):
        cluster.call("rm", "-rf", folder)
    if record.launcher_exit != 0:
        what, advice = record.problem or ("The installation was cut short.", "Run it again.")
        raise Failure(what, evidence=tail(log.rpartition(f"\n{_STEP}")[2], 12), advice=advice)


def _begin(
    cluster: Cluster, folder: str, request: Request, prefix: str | None, packages: list[str]
) -> None:
    wrapper = shell.encode(scripts.environment_script(request))
    wanted = shell.path(prefix) if prefix else "''"
    unset = " ".join(f'"${{{name}:+set}}"' for name in shell.variables(prefix or ""))
    place = shell.words([cluster.state_dir, payload.digest(), folder])
    call = f"begin_install {place} {wanted} {shell.words(packages)}"
    if unset:
        call = f"if are_all_set {unset}; then {call}; else section unset; fi"
    facts = dict(cluster.run(call, profile=True, data=payload.archive({"environment.sh": wrapper})))
    if "unset" in facts:
        raise bad_input(f"{prefix} names a variable that is not set there.", advice="Correct it.")
    if "busy" in facts:
        raise Failure(
            "Another 'gpunb install' is running there.",
            advice=f"Wait for it to end. If you are sure that it has, remove {facts['busy']}.",
        )


def _follow(visit: Visit, folder: str) -> tuple[Record, str]:
    growth = Growth(visit.cluster(), folder, ["launcher.log"])
    log, unfinished = "", ""
    while True:
        record, text = growth.next(5)
        *lines, unfinished = (unfinished + text).split("\n")
        log = (log + text)[-100_000:]
        for line in filter(str.strip, lines):
            if line.startswith(_STEP):
                visit.view.show(Notice(line.removeprefix(_STEP)))
            else:
                visit.view.show(Progress(line.strip()))
        if record is None:
            raise Failure(f"{folder} has gone.", advice="Run the same command again.")
        if not text and (record.launcher_exit is not None or record.launcher_state == "dead"):
            return record, log
