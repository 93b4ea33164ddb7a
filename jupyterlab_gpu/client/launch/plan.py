"""Turns a request into what will be submitted, asking the cluster only what it must."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...record import files
from ...record.contents import job_name
from ..errors import Failure, bad_input, one_of
from ..events import Notice
from ..remote import payload
from ..remote.environment import environment_script
from ..remote.login_node import LoginNode
from ..remote.survey import Survey
from ..schedulers import LAUNCHERS, PLAIN, SCHEDULERS, SIGNS_OF_OTHER_SCHEDULERS, queueing, review
from ..schedulers.asking import Command
from ..schedulers.scheduler import Scheduler
from ..sites.request import Request
from . import job_files


@dataclass(frozen=True)
class Plan:
    """All that is needed to submit a session, but for its id."""

    request: Request  # with nothing left to default
    scheduler: Scheduler
    #: On a plain server, the cards that were the idlest. They are no part of the request.
    picked: str | None = None
    missing_folder: str | None = None  # for a job script's output
    after: str | None = None  # the id of a job that must end first

    @property
    def devices(self) -> str | None:
        return self.picked or self.request.resources.devices

    @property
    def own_job_name(self) -> str | None:
        """The name that the job would have by hand, where others may rely on it."""
        request, scheduler, script = self.request, self.scheduler, self.request.script
        name = scheduler.chosen_name(
            request.resources, request.launch, script.text if script else ""
        )
        if not name and script and scheduler.accepts_name(script.file_name):
            return script.file_name
        return name or None

    def announcement(self) -> list[Notice]:
        """What the user is told just before it is submitted."""
        request = self.request
        how = f"Asking {self.scheduler.title} ({request.launch})" if request.launch else None
        lines = [": ".join(filter(None, [how or "Starting with no scheduler", request.describe()]))]
        if self.picked:
            lines.append(f"The idlest, by nvidia-smi's or amd-smi's numbers: {self.picked}")
        return [*map(Notice, lines), *(Notice(each, warning=True) for each in request.warnings)]

    def command(self, record_id: str) -> Command:
        """The submit command, which runs in the session's folder."""
        request, name = self.request, self.own_job_name or job_name(record_id)
        if script := request.script:
            path = f"{script.sessions}/{record_id}/{files.JOB_SCRIPT}"
            submit = self.scheduler.submit_script_command(
                request.resources, name, path, script.text
            )
            return ("/bin/sh", "-c", 'cd "$0" && exec "$@"', script.folder, *submit)
        held = self.scheduler.start_after(self.after) if self.after else ()
        arguments = (*request.resources.scheduler_args, *held)
        resources = replace(request.resources, scheduler_args=arguments)
        return self.scheduler.submit_command(resources, request.launch, name)

    def scripts(self, record_id: str) -> dict[str, str]:
        """The text of each script in the session's folder, by its name."""
        request, scheduler = self.request, self.scheduler
        job = job_files.job_script(request, scheduler, payload.digest(), self.devices, record_id)
        environment = environment_script(request, request.copy)
        scripts = {files.JOB_SCRIPT: job, files.ENVIRONMENT_SCRIPT: environment}
        if work := request.work:
            scripts[files.RUN_SCRIPT] = job_files.run_script(request, scheduler, work, record_id)
        if request.script:
            scripts[files.USERS_SCRIPT] = scheduler.script_as_run(request.script.text)
        return scripts


def make_plan(request: Request, get_node: Callable[[], LoginNode]) -> Plan:
    """Fills in a request's defaults, and refuses what its scheduler cannot do.

    `get_node` logs in when first called, so a mistake that shows without that costs no login.
    """
    named = SCHEDULERS.get(request.scheduler or "")
    scheduler = named or _detect(get_node().survey, request.launch)
    if request.launch:
        scheduler.check_launcher(request.launch)
    if request.route == "node-ssh" and not scheduler.has_queue:
        raise bad_input(
            "With no scheduler there is no node to ssh to.", advice="Leave --route out."
        )
    launch = request.launch or (
        scheduler.batch_launcher if request.work else scheduler.default_launcher
    )
    resources, script = request.resources, request.script
    warnings = review.review_arguments(scheduler, resources, launch, script is not None)
    resources = scheduler.with_defaults(
        resources, lambda command: get_node().ask(command), wants_gpu=script is None
    )
    if script:
        warnings += review.review_script(scheduler, resources, script.text, script.origin)
        if scheduler.has_queue and not scheduler.names_account(resources, script.text):
            resources = replace(resources, account=resources.account or request.usual_account)
    completed = replace(request, scheduler=scheduler.name, launch=launch, resources=resources)
    return Plan(replace(completed, warnings=(*request.warnings, *warnings)), scheduler)


def early_questions(request: Request) -> list[Command]:
    """What `fit_to_cluster` may ask, so that the survey can carry it and save a round trip."""
    possible = (
        [SCHEDULERS[request.scheduler]] if request.scheduler else _schedulers_with(request.launch)
    )
    questions = (scheduler.question_for_fit(request.resources) for scheduler in possible)
    return [question for question in questions if question]


def fit_to_cluster(plan: Plan, node: LoginNode) -> Plan:
    """Checks and corrects what only the cluster can say of a plan."""
    find_scheduler(plan.request, node.survey)
    request, ask = plan.request, functools.cache(node.ask)
    scheduler = plan.scheduler.at_site(ask, request.resources)
    directives = scheduler.script_options(request.script.text) if request.script else []
    resources, of_fit = scheduler.fit(request.resources, ask, directives)
    of_paths = _paths_of_this_computer(request, node.survey.home)
    warnings = tuple(dict.fromkeys([*request.warnings, *of_fit, *of_paths]))
    fitted = replace(request, resources=resources, warnings=warnings)
    return replace(plan, request=fitted, scheduler=scheduler)


def find_scheduler(request: Request, survey: Survey) -> Scheduler:
    """The scheduler that the request names, or else the one that is there. It must be usable."""
    scheduler = SCHEDULERS.get(request.scheduler or "") or _detect(survey, request.launch)
    if scheduler.name not in survey.cluster_names:
        raise _not_found([scheduler], survey)
    if not survey.cluster_names[scheduler.name]:
        raise Failure(
            f"{scheduler.title} is installed on {survey.host}, but does not say which cluster it "
            "serves.",
            advice="If it is down, try again later. If this machine does not use it, add "
            "--scheduler none.",
        )
    return scheduler


def _schedulers_with(launcher: str | None) -> list[Scheduler]:
    return [SCHEDULERS[name] for name in LAUNCHERS[launcher]] if launcher else queueing()


def _detect(survey: Survey, launcher: str | None) -> Scheduler:
    """The first scheduler that is installed and answers, or else the first that is installed.

    With a launcher, it is one of those that have it.
    """
    names, possible = survey.cluster_names, _schedulers_with(launcher)
    installed = [each for each in possible if each.name in names]
    if answering := [each for each in installed if names[each.name]]:
        return answering[0]
    if lookalike := _lookalike_of(possible, survey):
        raise lookalike
    if launcher and not installed:
        raise _not_found(possible, survey)
    # Some sites give another scheduler commands that imitate those of one that we know.
    sign = None if launcher else survey.other_scheduler_command
    if sign and not any(sign in each.commands for each in installed):
        doubts = [
            f"If it uses {each.title}, that does not answer: try later."
            if each in installed
            else f"If it uses {each.title}, a login shell must have {', '.join(each.commands)}."
            for each in possible
            if each in installed or sign in each.commands
        ]
        evidence = f"A login shell there has the command '{sign}'."
        raise _unsupported(SIGNS_OF_OTHER_SCHEDULERS[sign], survey, evidence, *doubts)
    return installed[0] if installed else PLAIN


def _not_found(wanted: list[Scheduler], survey: Survey) -> Failure:
    whose = one_of(f"{each.title}'s" for each in wanted)
    return _lookalike_of(wanted, survey) or Failure(
        f"{whose} commands were not found on {survey.host}, even in a login shell.",
        advice="Check the host and --scheduler. If they come from a module, load it in your "
        "~/.bash_profile there.",
    )


def _lookalike_of(wanted: list[Scheduler], survey: Survey) -> Failure | None:
    """The refusal of a scheduler that only has the same commands as one of these."""
    for each in wanted:
        if other := survey.lookalikes.get(each.name):
            evidence = f"Its commands have the same names as {each.title}'s, but work differently."
            return _unsupported(other, survey, evidence)
    return None


def _unsupported(title: str, survey: Survey, evidence: str, *doubts: str) -> Failure:
    way_out = (
        "If it is no cluster's login node, and you may run Jupyter on the machine itself, add "
        '--scheduler none, or set scheduler = "none" for the site.'
    )
    return bad_input(
        f"{survey.host} has {title}, a scheduler that gpunb cannot ask for a node.",
        evidence=evidence,
        advice="\n".join([*doubts, way_out]),
    )


def _paths_of_this_computer(request: Request, clusters_home: str) -> list[str]:
    """Warns of each path in which this computer's shell seems to have expanded a `~`.

    The job would find out, but perhaps only after hours in the queue.
    """
    home, wanted = os.path.expanduser("~") + "/", request.environment
    return [
        f"{path} is in this computer's home folder. If you meant the cluster's, quote the '~'."
        for path in (wanted.venv, wanted.conda, wanted.container, *wanted.binds, request.dir)
        if path and f"{path}/".startswith(home) and not f"{path}/".startswith(f"{clusters_home}/")
    ]
