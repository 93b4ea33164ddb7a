"""Turns a request into what will be submitted, asking the cluster only what it must."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import Failure, bad_input
from ..schedulers import SCHEDULERS
from ..schedulers.scheduler import Command, Scheduler
from ..sites.request import Request
from . import payload, scripts
from .cluster import Cluster
from .record import job_name


@dataclass(frozen=True)
class Plan:
    request: Request  # with nothing left to default
    scheduler: Scheduler

    def command(self, session_id: str) -> Command:
        request = self.request
        return self.scheduler.submit(request.resources, request.launch, job_name(session_id))

    def scripts(self) -> dict[str, str]:
        return {
            "job.sh": scripts.job_script(self.request, payload.digest()),
            "environment.sh": scripts.environment_script(self.request),
        }


def make_plan(request: Request, cluster: Callable[[], Cluster]) -> Plan:
    """`cluster` logs in when first called, so a mistake that shows without that costs no login."""
    scheduler = SCHEDULERS[request.scheduler or _detect(cluster())]
    if request.route == "node-ssh" and scheduler.name == "none":
        raise bad_input(
            "With no scheduler there is no node to ssh to.", advice="Leave --route out."
        )
    resources = scheduler.complete(request.resources, lambda command: cluster().ask(command))
    launch = request.launch or scheduler.default_launch
    completed = replace(request, scheduler=scheduler.name, launch=launch, resources=resources)
    return Plan(completed, scheduler)


def check_scheduler(plan: Plan, cluster: Cluster) -> None:
    title = plan.scheduler.title
    if plan.scheduler.name not in cluster.names:
        raise Failure(
            f"{title}'s commands were not found on {cluster.host}, even in a login shell.",
            advice="Check the host and --scheduler. If they come from a module, load it in your "
            "~/.bash_profile there.",
        )
    if not cluster.names[plan.scheduler.name]:
        raise Failure(
            f"{title} is installed on {cluster.host}, but does not say which cluster it serves.",
            advice="If it is down, try again later. If this machine does not use it, add "
            "--scheduler none.",
        )


def _detect(cluster: Cluster) -> str:
    installed = [name for name in cluster.names if name != "none"]
    if installed:
        return next((name for name in installed if cluster.names[name]), installed[0])
    if cluster.has_other_scheduler:
        raise bad_input(
            f"{cluster.host} has a scheduler that is neither Slurm nor Grid Engine.",
            advice="gpunb cannot ask it for a node. If you may run Jupyter on this machine "
            "itself, add --scheduler none.",
        )
    return "none"
