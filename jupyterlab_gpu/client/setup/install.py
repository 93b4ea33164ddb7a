"""Installs a private JupyterLab on the cluster, and reports each step."""

from contextlib import suppress

from ...record.snapshot import LauncherState, Record
from ..cancellation import Cancelled
from ..errors import Failure, tail
from ..events import Notice, Progress, View
from ..remote.installation import Installation
from ..remote.site_login import SiteLogin
from ..sites.request import Request

# How scripts/install.sh begins a line that names a step.
_STEP = "gpunb: "


def install(site: SiteLogin, request: Request, prefix: str | None, packages: list[str]) -> None:
    """`request` has the environment in which to look for a Python."""
    caller, view = site.caller, site.caller.view
    with caller.cancellation.allowed():
        site.login_node().ensure_payload()
    installation = Installation(site.login_node())
    installation.begin(request, prefix, packages)
    try:
        with caller.patiently():
            record, log = _follow(installation, view)
    except Cancelled:
        if installation.abandon():
            view.show(Notice("Cancelled. Sessions are as they were."))
        else:
            view.show(Notice("pip is finishing by itself, to leave the environment whole."))
        raise
    with suppress(Failure):
        installation.remove_folder()
    if record.launcher_exit != 0:
        what, advice = record.problem or ("The installation was cut short.", "Run it again.")
        raise Failure(what, evidence=tail(log.rpartition(f"\n{_STEP}")[2], 12), advice=advice)


def _follow(installation: Installation, view: View) -> tuple[Record, str]:
    """Shows its log until it ends. Returns its folder as a record, and the end of the log."""
    log, unfinished = "", ""
    while True:
        record, text = installation.log.next(5)
        *lines, unfinished = (unfinished + text).split("\n")
        log = (log + text)[-100_000:]
        for line in filter(str.strip, lines):
            is_step = line.startswith(_STEP)
            view.show(Notice(line.removeprefix(_STEP)) if is_step else Progress(line.strip()))
        if record is None:
            raise Failure(f"{installation.folder} has gone.", advice="Run the same command again.")
        has_ended = record.launcher_exit is not None or record.launcher_state is LauncherState.DEAD
        if has_ended and not text:
            return record, log
