"""Turns a request into what will be submitted, asking the cluster only what it must."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..errors import Failure, bad_input
from ..schedulers import SCHEDULERS, job_script
from ..schedulers.scheduler import Command, Scheduler
from ..sites.request import Gpus, Request
from . import payload, scripts
from .cluster import Cluster
from .record import job_name


@dataclass(frozen=True)
class Plan:
    request: Request  # with nothing left to default
    scheduler: Scheduler
    #: On a plain server, the cards that were the idlest. They are no part of the request.
    picked: str | None = None

    @property
    def devices(self) -> str | None:
        return self.picked or self.request.resources.devices

    def command(self, session_id: str) -> Command:
        request, name = self.request, job_name(session_id)
        if script := request.script:
            path = f"{script.sessions}/{session_id}/job.sh"
            submit = self.scheduler.submit_script(request.resources, name, path)
            return ("/bin/sh", "-c", 'cd "$0" && exec "$@"', script.folder, *submit)
        return self.scheduler.submit(request.resources, request.launch, name)

    def scripts(self, session_id: str) -> dict[str, str]:
        request = self.request
        job = scripts.job_script(request, payload.digest(), self.devices, session_id)
        files = {"job.sh": job, "environment.sh": scripts.environment_script(request)}
        if request.work:
            files["run.sh"] = scripts.run_script(request, request.work, session_id)
        return files | ({"script": request.script.text} if request.script else {})


def make_plan(request: Request, cluster: Callable[[], Cluster]) -> Plan:
    """`cluster` logs in when first called, so a mistake that shows without that costs no login."""
    scheduler = scheduler_of(request, cluster)
    if request.route == "node-ssh" and scheduler.name == "none":
        raise bad_input(
            "With no scheduler there is no node to ssh to.", advice="Leave --route out."
        )
    resources = request.resources
    own_gpus = request.script and not (resources.gpus or resources.gres or resources.devices)
    if own_gpus:  # so no default is wanted
        resources = replace(resources, gpus=Gpus(None, 0))
    resources = scheduler.complete(resources, lambda command: cluster().ask(command))
    resources = replace(resources, gpus=None) if own_gpus else resources
    launch = request.launch or (
        scheduler.batch_launch if request.work else scheduler.default_launch
    )
    completed = replace(request, scheduler=scheduler.name, launch=launch, resources=resources)
    if request.script:
        job_script.check(request.script, scheduler.name, resources)
    return Plan(completed, scheduler)


def fit_to(cluster: Cluster, plan: Plan) -> Plan:
    """What only the cluster can say of a plan."""
    check_scheduler(plan.scheduler, cluster)
    resources = plan.scheduler.as_spelt_here(plan.request.resources, cluster.ask)
    warnings = (*plan.request.warnings, *_paths_of_this_computer(plan.request, cluster.home))
    return replace(plan, request=replace(plan.request, resources=resources, warnings=warnings))


def _paths_of_this_computer(request: Request, clusters_home: str) -> list[str]:
    """The job would find out, but perhaps only after hours in the queue."""
    home, wanted = os.path.expanduser("~") + "/", request.environment
    return [
        f"{path} is in this computer's home folder. If you meant the cluster's, quote the '~'."
        for path in (wanted.venv, wanted.conda, wanted.container, *wanted.binds, request.dir)
        if path and f"{path}/".startswith(home) and not f"{path}/".startswith(f"{clusters_home}/")
    ]


def scheduler_of(request: Request, cluster: Callable[[], Cluster]) -> Scheduler:
    return SCHEDULERS[request.scheduler or _detect(cluster())]


def check_scheduler(scheduler: Scheduler, cluster: Cluster) -> None:
    if scheduler.name not in cluster.names:
        raise Failure(
            f"{scheduler.title}'s commands were not found on {cluster.host}, even in a login "
            "shell.",
            advice="Check the host and --scheduler. If they come from a module, load it in your "
            "~/.bash_profile there.",
        )
    if not cluster.names[scheduler.name]:
        raise Failure(
            f"{scheduler.title} is installed on {cluster.host}, but does not say which cluster it "
            "serves.",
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
