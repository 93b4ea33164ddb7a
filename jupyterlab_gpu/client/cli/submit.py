"""gpunb submit"""

import sys
from dataclasses import fields, replace

import click

from .. import shell
from ..errors import FAILED, bad_input
from ..sessions import work
from ..sessions.claim import Claim
from ..sessions.cluster import OUTPUT
from ..sessions.events import Ended, Notice
from ..sessions.follow import check_could_start, follow_logs
from ..sessions.session import Session
from ..signals import Interrupt
from ..sites import settings
from ..sites.request import BATCH, Request, Resources, Work
from ..sites.site import Site
from . import dry_run
from .invocation import Invocation
from .options import JSON, VERBOSE, SiteCommand, login_for, site_argument
from .output import write_log

_SCRIPT = click.Option(["--script"], metavar="FILE", help="A job script, with its own directives.")
_WAIT = click.Option(["--wait"], is_flag=True, help="Show its output, and exit with its status.")
_BATCH_LAUNCHERS = {"srun": "sbatch", "qrsh": "qsub"}


@click.command(
    "submit",
    cls=SiteCommand,
    takes_command=True,
    groups={
        "Login": settings.LOGIN,
        "Resources": settings.RESOURCES,
        "Environment": (*settings.ENVIRONMENT, *settings.WORKSPACE),
        "Job": (_SCRIPT, settings.ALL["name"], _WAIT),
        "Output": (JSON, dry_run.OPTION, VERBOSE),
    },
)
@site_argument()
@click.pass_obj
def command(
    run: Invocation,
    site: Site,
    words: list[str],
    script: str | None,
    wait: bool,
    only_show: bool,
    as_json: bool,
) -> int:
    """Run a command, a notebook or a job script as a batch job.

    Its files are the cluster's. 'list', 'logs -f', 'shell' and 'stop' work on it.

    \b
    gpunb submit zrek --k20 -- python train.py
    gpunb submit grete -t 2h --wait -- analysis.ipynb
    gpunb submit grete --script job.slurm
    """
    if script and script.endswith(".ipynb") and not words:
        words, script = [script], None
    if not (words or script):
        raise bad_input(
            "There is nothing to run.", advice="Put a command after '--', or give --script."
        )
    notebook = words[0] if not script and words[0].endswith(".ipynb") else None
    if notebook and words[1:]:
        raise bad_input("A notebook takes no arguments.", advice="Set variables with --pre.")
    request = replace(_request(site, bool(script)), work=Work(tuple(words)))
    if only_show and not (script or notebook):
        dry_run.show(run, site, request, as_json)
        return 0
    login = login_for(site)
    run.signals.install()
    with run.visit(login) as visit:
        claim = Claim(visit)
        with claim.unless_abandoned():
            with run.signals.allowed():
                if script:
                    request = work.with_script(visit.cluster(), request, script, words)
                elif notebook:
                    request = work.with_notebook(visit.cluster(), request, notebook)
            if only_show:
                dry_run.show(run, site, request, as_json, visit)
                return 0
            session = claim.await_acceptance(claim.start(request, new=True))
        if request.work and request.work.notebook:
            run.view.show(Notice(f"Its output goes in {request.work.copy_for(session.id)}"))
        if wait:
            return _wait(claim, session, as_json)
        follow_it = shell.words(login.command("logs", session.id, "-f"))
        run.view.show(Notice(f"To follow it: {follow_it}"))
        return 0


def _request(site: Site, has_script: bool) -> Request:
    request = replace(site.request(), kind=BATCH, idle_timeout=None)
    if has_script and site.flags.get("launch") in _BATCH_LAUNCHERS:
        raise bad_input("Only sbatch and qsub read a script.", advice="Leave --launch out.")
    if "launch" not in site.flags:
        request = replace(
            request, launch=_BATCH_LAUNCHERS.get(request.launch or "", request.launch)
        )
    if not has_script:
        return request
    # The site's usual GPU and partition would override the script's own, or be added to them.
    asked = site.asked_for()
    given = {each.name: asked[each.name] for each in fields(Resources) if asked.get(each.name)}
    usual_account = None if "account" in given else request.resources.account
    return replace(request, resources=Resources(**given), usual_account=usual_account, warnings=())


def _wait(claim: Claim, session: Session, as_json: bool) -> int:
    view, stream = claim.visit.view, sys.stderr if as_json else sys.stdout
    try:
        with claim.visit.signals.allowed():
            session = follow_logs(
                claim.visit.cluster(), session, OUTPUT, lambda t: write_log(stream, t)
            )
    except Interrupt:
        claim.leave("logs")
        raise
    with claim.unless_abandoned():
        check_could_start(claim.visit.cluster(), session)
    ending, status = session.ending, session.exit_status
    advice = None if ending.wanted or status is not None else ending.advice
    view.show(Ended(session.id, ending.reason, ending.message, advice, status))
    return FAILED if status is None else status
