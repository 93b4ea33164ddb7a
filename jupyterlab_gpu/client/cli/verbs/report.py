"""`gpunb report`: says how a session or a batch job went."""

import json
import sys

import click

from ....record.usage import GpuUsage
from ...sessions.advice import advice_for
from ...sessions.cells import last_cell_error
from ...sessions.choose import choose
from ...sessions.find import with_all_jobs
from ...sessions.report import JobReport, job_reports
from ...sessions.session import Session
from ...sites import settings
from ...sites.site import Site
from .. import report_text
from ..charts import marks_for
from ..invocation import Invocation
from ..login import login_settings
from ..options import JSON, VERBOSE, site_argument
from ..output import write
from ..site_command import SiteCommand


@click.command(
    "report", cls=SiteCommand, groups={"Output": (JSON, VERBOSE), "Login": settings.LOGIN}
)
@site_argument()
@click.argument("session", required=False)
@click.pass_obj
def command(run: Invocation, site: Site, session: str | None, as_json: bool) -> None:
    """Show how a job used its GPUs, cores, RAM and time, and what to ask for next time.

    It works while the job runs, and after it has ended. If no session is running or queued, it
    takes the latest.

    \b
    Examples:
      # Did the job called exp keep its GPU busy?
      gpunb report exp
      # A job by its id, as JSON
      gpunb report grete 4711 --json
    """
    login = login_settings(site, ended_too=True)
    with run.site_login(login) as site_login:
        node = site_login.login_node()
        chosen = with_all_jobs(node, choose(node, "report", session, site.flags.get("profile")))
        reports = job_reports(node, chosen)
        cell_error = last_cell_error(node, chosen)
    if as_json:
        write(sys.stdout, json.dumps(_fields(chosen, reports, session, cell_error), indent=2))
        return
    name, marks = chosen.record.description.site or login.site, marks_for(sys.stdout.encoding)
    heading = report_text.heading(chosen, name, cell_error)
    write(sys.stdout, f"{heading}\n\n{report_text.jobs_text(reports, session, marks)}")


def _fields(
    session: Session, reports: list[JobReport], wanted: str | None, cell_error: str | None
) -> dict[str, object]:
    """The JSON. Its top-level figures are those of the job that was named, or the current one."""
    named = [each for each in reports if wanted and each.job.job_id == wanted]
    current = [each for each in reports if each.job.record.id == session.record.id]
    first, ended = session.all_jobs[0].record.description, session.record.ended
    revision = {"commit": first.commit, "uncommitted": first.uncommitted}
    return {
        "session": session.id,
        "command": session.command,
        "revision": revision if first.commit else None,
        "last_error": (ended and ended.last_error) or cell_error,
        **_job_fields((named or current or reports)[-1]),
        "jobs": list(map(_job_fields, reports)),
    }


def _job_fields(report: JobReport) -> dict[str, object]:
    usage, peak = report.usage, report.peak_memory
    mean = _rounded(usage.cores.mean, 2) if usage else None
    return {
        "job_id": report.job.job_id,
        "state": report.job.state.value,
        "reason": report.reason,
        "failure": report.failure,
        "queued": _rounded(report.queued, 1),
        "ran": _rounded(report.ran, 1),
        "time_limit": report.time_limit,
        "node_count": usage.node_count if usage else None,
        "gpus": list(map(_gpu_fields, usage.gpus)) if usage and usage.gpus is not None else None,
        "cpus": None if mean is None else {"mean": mean, "allotted": report.cores_allotted},
        "memory": None if peak is None else {"peak": peak, "allotted": report.memory_allotted},
        "advice": advice_for(report),
    }


def _gpu_fields(gpu: GpuUsage) -> dict[str, object]:
    return {
        "cuda_index": gpu.cuda_index,
        "name": gpu.name,
        "mean_utilization": _rounded(gpu.utilization.mean, 1),
        "peak_memory": _rounded(gpu.memory.peak, None),
        "total_memory": gpu.memory_total,
        "shared": gpu.had_others,
    }


def _rounded(value: float | None, digits: int | None) -> float | None:
    return None if value is None else round(value, digits)
